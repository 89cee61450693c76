package client5;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.rocketmq.client.ClientConfig;
import org.apache.rocketmq.client.consumer.AckCallback;
import org.apache.rocketmq.client.consumer.AckResult;
import org.apache.rocketmq.client.consumer.AckStatus;
import org.apache.rocketmq.client.consumer.PopCallback;
import org.apache.rocketmq.client.consumer.PopResult;
import org.apache.rocketmq.client.impl.MQClientAPIImpl;
import org.apache.rocketmq.client.impl.MQClientManager;
import org.apache.rocketmq.common.constant.ConsumeInitMode;
import org.apache.rocketmq.common.message.MessageExt;
import org.apache.rocketmq.remoting.protocol.header.AckMessageRequestHeader;
import org.apache.rocketmq.remoting.protocol.header.ChangeInvisibleTimeRequestHeader;
import org.apache.rocketmq.remoting.protocol.header.ExtraInfoUtil;
import org.apache.rocketmq.remoting.protocol.header.PopMessageRequestHeader;

/** POP one request at a time, through the layer that RocketMQ's proxy uses. It borrows a running client's connections. */
public record Popper(ClientConfig client, String brokerName, String address, String group, String topic) {
    private static final int ANY_QUEUE = -1;
    private static final long TIMEOUT_MILLIS = 30_000;

    public record Pop(int max, long invisibleMillis, long holdMillis, boolean ordered, String tags) {}

    public List<MessageExt> pop(Pop pop) throws Exception {
        PopMessageRequestHeader header = new PopMessageRequestHeader();
        header.setConsumerGroup(group);
        header.setTopic(topic);
        header.setQueueId(ANY_QUEUE);
        header.setInitMode(ConsumeInitMode.MIN);
        header.setBornTime(System.currentTimeMillis());
        header.setMaxMsgNums(pop.max());
        header.setInvisibleTime(pop.invisibleMillis());
        header.setPollTime(pop.holdMillis());
        header.setOrder(pop.ordered());
        header.setExpType("TAG");
        header.setExp(pop.tags());
        Popped popped = new Popped();
        api().popMessageAsync(brokerName, address, header, pop.holdMillis() + TIMEOUT_MILLIS, popped);
        List<MessageExt> found = popped.get().getMsgFoundList();
        return found == null ? List.of() : found;
    }

    public void ack(String handle) throws Exception {
        String[] parts = ExtraInfoUtil.split(handle);
        AckMessageRequestHeader header = new AckMessageRequestHeader();
        header.setConsumerGroup(group);
        header.setTopic(ExtraInfoUtil.getRealTopic(parts, topic, group));
        header.setQueueId(ExtraInfoUtil.getQueueId(parts));
        header.setOffset(ExtraInfoUtil.getQueueOffset(parts));
        header.setExtraInfo(handle);
        Acked acked = new Acked();
        api().ackMessageAsync(address, TIMEOUT_MILLIS, acked, header);
        acked.get();
    }

    public void ackBatch(List<String> handles) throws Exception {
        Acked acked = new Acked();
        api().batchAckMessageAsync(address, TIMEOUT_MILLIS, acked, topic, group, handles);
        acked.get();
    }

    /** Returns the handle that takes the place of the given one. */
    public String changeInvisibleTime(String handle, long millis) throws Exception {
        String[] parts = ExtraInfoUtil.split(handle);
        ChangeInvisibleTimeRequestHeader header = new ChangeInvisibleTimeRequestHeader();
        header.setConsumerGroup(group);
        header.setTopic(ExtraInfoUtil.getRealTopic(parts, topic, group));
        header.setQueueId(ExtraInfoUtil.getQueueId(parts));
        header.setOffset(ExtraInfoUtil.getQueueOffset(parts));
        header.setExtraInfo(handle);
        header.setInvisibleTime(millis);
        Acked acked = new Acked();
        api().changeInvisibleTimeAsync(brokerName, address, header, TIMEOUT_MILLIS, acked);
        return acked.get().getExtraInfo();
    }

    private MQClientAPIImpl api() {
        return MQClientManager.getInstance().getOrCreateMQClientInstance(client).getMQClientAPIImpl();
    }

    private static final class Popped extends CompletableFuture<PopResult> implements PopCallback {
        @Override
        public void onSuccess(PopResult result) {
            complete(result);
        }

        @Override
        public void onException(Throwable thrown) {
            completeExceptionally(thrown);
        }
    }

    private static final class Acked extends CompletableFuture<AckResult> implements AckCallback {
        @Override
        public void onSuccess(AckResult result) {
            if (result.getStatus() == AckStatus.OK) {
                complete(result);
            } else {
                onException(new IllegalStateException("the broker refused the handle: " + result));
            }
        }

        @Override
        public void onException(Throwable thrown) {
            completeExceptionally(thrown);
        }
    }
}
