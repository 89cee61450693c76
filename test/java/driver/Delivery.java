package driver;

import java.nio.charset.StandardCharsets;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageDecoder;
import org.apache.rocketmq.common.message.MessageExt;

/** A message as the application was given it, copied before the client can change it. */
public record Delivery(
    String topic, String body, String properties, String id, int queue, long offset, int reconsumes,
    long storedAt, long arrivedAt, long sequence) {

    private static final AtomicLong SEQUENCE = new AtomicLong();

    public static Delivery of(Message message) {
        MessageExt stored = message instanceof MessageExt ext ? ext : new MessageExt();
        return new Delivery(
            message.getTopic(), new String(message.getBody(), StandardCharsets.UTF_8),
            MessageDecoder.messageProperties2String(message.getProperties()),
            stored.getMsgId(), stored.getQueueId(), stored.getQueueOffset(), stored.getReconsumeTimes(),
            stored.getStoreTimestamp(), System.currentTimeMillis(), SEQUENCE.incrementAndGet());
    }
}
