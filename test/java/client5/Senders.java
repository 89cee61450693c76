package client5;

import driver.Tray;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.FutureTask;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.rocketmq.client.exception.MQBrokerException;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.client.producer.SendStatus;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.remoting.protocol.ResponseCode;

/** The benchmark's threads, which each send one message after another. It keeps the nanoseconds that each took. */
public final class Senders extends Tray<Long> {
    /** Takes the place of the time of a send that the broker turned away as busy. */
    private static final long REFUSED = -1;

    private final DefaultMQProducer producer;
    private final String topic;
    private final byte[] body;
    private final AtomicLong samples = new AtomicLong();
    private final List<FutureTask<Void>> tasks = new CopyOnWriteArrayList<>();
    private volatile boolean stopped;

    public Senders(DefaultMQProducer producer, String topic, int bodyBytes) {
        this.producer = producer;
        this.topic = topic;
        this.body = new byte[bodyBytes];
        ThreadLocalRandom.current().nextBytes(body);
    }

    public void start(int threads) {
        for (int i = 0; i < threads; i++) {
            FutureTask<Void> task = new FutureTask<>(this::sendUntilStopped);
            tasks.add(task);
            new Thread(task).start();
        }
    }

    /** Waits for the sends in flight, and throws if any send has failed. */
    public void stop() throws Exception {
        stopped = true;
        for (FutureTask<Void> task : tasks) {
            task.get();
        }
    }

    private Void sendUntilStopped() throws Exception {
        while (!stopped) {
            long sample = samples.incrementAndGet(); // The message is what bench.Sample makes of it.
            Message message = new Message(topic, "tag" + sample % 10, "order-" + sample, body);
            message.putUserProperty("region", Long.toString(sample % 10));
            add(send(message));
        }
        return null;
    }

    private long send(Message message) throws Exception {
        long began = System.nanoTime();
        try {
            SendResult result = producer.send(message);
            if (result.getSendStatus() != SendStatus.SEND_OK) {
                throw new IllegalStateException("a send was not acknowledged in full: " + result);
            }
            return System.nanoTime() - began;
        } catch (MQClientException e) {
            if (e.getCause() instanceof MQBrokerException refusal && refusal.getResponseCode() == ResponseCode.SYSTEM_BUSY) {
                return REFUSED;
            }
            throw e;
        }
    }
}
