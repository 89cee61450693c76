package driver;

import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.rocketmq.client.producer.LocalTransactionState;
import org.apache.rocketmq.client.producer.TransactionListener;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageExt;

/** Ends each transaction as its message's "local" says, and answers and keeps its first check, as "checked" says. */
public final class Outcomes extends Tray<Delivery> implements TransactionListener {
    private final Set<String> answered = ConcurrentHashMap.newKeySet();

    @Override
    public LocalTransactionState executeLocalTransaction(Message message, Object argument) {
        return LocalTransactionState.valueOf(message.getProperty("local"));
    }

    @Override
    public LocalTransactionState checkLocalTransaction(MessageExt message) {
        if (!answered.add(message.getTransactionId())) {
            return LocalTransactionState.UNKNOW; // RocketMQ would deliver a second commit.
        }
        add(Delivery.of(message));
        return LocalTransactionState.valueOf(message.getProperty("checked"));
    }
}
