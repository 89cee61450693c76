package spring;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.rocketmq.client.producer.LocalTransactionState;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.spring.core.RocketMQLocalRequestCallback;
import org.apache.rocketmq.spring.core.RocketMQTemplate;
import org.apache.rocketmq.spring.support.RocketMQHeaders;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.context.ApplicationContext;
import org.springframework.messaging.Message;
import org.springframework.messaging.support.MessageBuilder;

/** A Spring Boot application as its users would write it. These are its sends; Listeners has the other end. */
@SpringBootApplication
public class Shop {
    public record Order(String id, int amount) {}

    private final RocketMQTemplate template;
    private final ApplicationContext context;

    Shop(RocketMQTemplate template, ApplicationContext context) {
        this.template = template;
        this.context = context;
    }

    public static Shop start(String[] arguments) {
        return SpringApplication.run(Shop.class, arguments).getBean(Shop.class);
    }

    public Object bean(String name) {
        return context.getBean(name);
    }

    public SendResult send(String destination, Order order) {
        return template.syncSend(destination, message(order).build());
    }

    public SendResult sendBatch(String destination, List<Order> orders) {
        return template.syncSend(destination, orders.stream().map(order -> message(order).build()).toList());
    }

    public SendResult sendInOrder(String destination, Order order) {
        return template.syncSendOrderly(destination, message(order).build(), order.id());
    }

    public SendResult sendAtLevel(String destination, Order order, int level) {
        return template.syncSend(destination, message(order).build(), template.getProducer().getSendMsgTimeout(), level);
    }

    public SendResult sendAfter(String destination, Order order, long millis) {
        return template.syncSendDelayTimeMills(destination, message(order).build(), millis);
    }

    /** The outcomes are names of RocketMQLocalTransactionState, for Listeners.Ledger to give. */
    public LocalTransactionState transact(String destination, Order order, String local, String checked) {
        Message<Order> message = message(order).setHeader("checked", checked).build();
        return template.sendMessageInTransaction(destination, message, local).getLocalTransactionState();
    }

    /** Only with a callback and a hash key does the starter's client, 5.3.2, go on waiting once the request is acknowledged. */
    public Order quote(String destination, Order order) {
        CompletableFuture<Order> reply = new CompletableFuture<>();
        template.sendAndReceive(destination, order, new RocketMQLocalRequestCallback<Order>() {
            @Override
            public void onSuccess(Order quoted) {
                reply.complete(quoted);
            }

            @Override
            public void onException(Throwable thrown) {
                reply.completeExceptionally(thrown);
            }
        }, order.id());
        return reply.join();
    }

    private static MessageBuilder<Order> message(Order order) {
        return MessageBuilder.withPayload(order).setHeader(RocketMQHeaders.KEYS, order.id());
    }
}
