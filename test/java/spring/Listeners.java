package spring;

import driver.Delivery;
import driver.Inbox;
import driver.Tray;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.rocketmq.common.message.MessageExt;
import org.apache.rocketmq.spring.annotation.ConsumeMode;
import org.apache.rocketmq.spring.annotation.RocketMQMessageListener;
import org.apache.rocketmq.spring.annotation.RocketMQTransactionListener;
import org.apache.rocketmq.spring.core.RocketMQListener;
import org.apache.rocketmq.spring.core.RocketMQLocalTransactionListener;
import org.apache.rocketmq.spring.core.RocketMQLocalTransactionState;
import org.apache.rocketmq.spring.core.RocketMQReplyListener;
import org.apache.rocketmq.spring.support.RocketMQHeaders;
import org.springframework.messaging.Message;
import org.springframework.stereotype.Component;

/** The Shop's listeners. Each reads the topic that its property names, in a group of the same name. */
public final class Listeners {
    private Listeners() {}

    @Component("paid")
    @RocketMQMessageListener(topic = "${shop.paid}", consumerGroup = "${shop.paid}", selectorExpression = "paid", consumeThreadNumber = 1)
    public static class Paid extends Tray<Shop.Order> implements RocketMQListener<Shop.Order> {
        @Override
        public void onMessage(Shop.Order order) {
            add(order);
        }
    }

    @Component("steps")
    @RocketMQMessageListener(topic = "${shop.steps}", consumerGroup = "${shop.steps}", consumeMode = ConsumeMode.ORDERLY)
    public static class Steps extends Tray<Shop.Order> implements RocketMQListener<Shop.Order> {
        @Override
        public void onMessage(Shop.Order order) {
            add(order);
        }
    }

    @Component("events")
    @RocketMQMessageListener(topic = "${shop.events}", consumerGroup = "${shop.events}")
    public static class Events implements RocketMQListener<MessageExt> {
        private final Inbox inbox = new Inbox();

        @Override
        public void onMessage(MessageExt message) {
            if (!inbox.consume(List.of(message))) {
                throw new IllegalStateException("this delivery is meant to fail");
            }
        }

        public List<Delivery> take() {
            return inbox.take();
        }
    }

    @Component
    @RocketMQMessageListener(topic = "${shop.quotes}", consumerGroup = "${shop.quotes}")
    public static class Quotes implements RocketMQReplyListener<Shop.Order, Shop.Order> {
        @Override
        public Shop.Order onMessage(Shop.Order order) {
            return new Shop.Order(order.id(), 2 * order.amount());
        }
    }

    @RocketMQTransactionListener
    public static class Ledger implements RocketMQLocalTransactionListener {
        private final Set<Object> answered = ConcurrentHashMap.newKeySet();

        @Override
        @SuppressWarnings("rawtypes") // The interface has it so.
        public RocketMQLocalTransactionState executeLocalTransaction(Message message, Object local) {
            return RocketMQLocalTransactionState.valueOf((String) local);
        }

        @Override
        @SuppressWarnings("rawtypes") // Likewise.
        public RocketMQLocalTransactionState checkLocalTransaction(Message message) {
            if (!answered.add(message.getHeaders().get(RocketMQHeaders.PREFIX + RocketMQHeaders.KEYS))) {
                return RocketMQLocalTransactionState.UNKNOWN; // RocketMQ would deliver a second commit.
            }
            return RocketMQLocalTransactionState.valueOf(message.getHeaders().get("checked", String.class));
        }
    }
}
