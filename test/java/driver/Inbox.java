package driver;

import java.util.List;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.consumer.listener.ConsumeConcurrentlyStatus;
import org.apache.rocketmq.client.consumer.listener.ConsumeOrderlyStatus;
import org.apache.rocketmq.client.consumer.listener.MessageListenerConcurrently;
import org.apache.rocketmq.client.consumer.listener.MessageListenerOrderly;
import org.apache.rocketmq.common.message.MessageExt;

/** A push consumer's listener. It keeps every delivery, and fails on as many as a message's "failures" says. */
public final class Inbox extends Tray<Delivery> {
    public void listenConcurrently(DefaultMQPushConsumer consumer) {
        consumer.registerMessageListener((MessageListenerConcurrently) (messages, context) ->
            consume(messages) ? ConsumeConcurrentlyStatus.CONSUME_SUCCESS : ConsumeConcurrentlyStatus.RECONSUME_LATER);
    }

    public void listenOrderly(DefaultMQPushConsumer consumer) {
        consumer.registerMessageListener((MessageListenerOrderly) (messages, context) ->
            consume(messages) ? ConsumeOrderlyStatus.SUCCESS : ConsumeOrderlyStatus.SUSPEND_CURRENT_QUEUE_A_MOMENT);
    }

    /** Returns whether all went well. */
    public boolean consume(List<MessageExt> messages) {
        messages.forEach(message -> add(Delivery.of(message)));
        return messages.stream().allMatch(m -> m.getReconsumeTimes() >= Integer.parseInt(m.getProperties().getOrDefault("failures", "0")));
    }
}
