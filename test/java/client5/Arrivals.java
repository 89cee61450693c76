package client5;

import driver.Tray;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.consumer.listener.ConsumeConcurrentlyStatus;
import org.apache.rocketmq.client.consumer.listener.MessageListenerConcurrently;

/** The benchmark's listener. Of each message it keeps only the queue and the offset. */
public final class Arrivals extends Tray<long[]> {
    public Arrivals(DefaultMQPushConsumer consumer) {
        consumer.registerMessageListener((MessageListenerConcurrently) (messages, context) -> {
            messages.forEach(message -> add(new long[] {message.getQueueId(), message.getQueueOffset()}));
            return ConsumeConcurrentlyStatus.CONSUME_SUCCESS;
        });
    }
}
