package driver;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import org.apache.rocketmq.client.producer.SendCallback;
import org.apache.rocketmq.client.producer.SendResult;

/** The callback of one asynchronous send. */
public final class Receipt implements SendCallback {
    private final CompletableFuture<SendResult> result = new CompletableFuture<>();

    @Override
    public void onSuccess(SendResult sent) {
        result.complete(sent);
    }

    @Override
    public void onException(Throwable thrown) {
        result.completeExceptionally(thrown);
    }

    public SendResult await() throws InterruptedException, ExecutionException {
        return result.get();
    }
}
