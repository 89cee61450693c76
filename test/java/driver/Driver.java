package driver;

import com.google.gson.JsonElement;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.lang.reflect.InvocationTargetException;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** Answers each line of JSON on standard input with one on standard output, in any order, until the input ends. */
public final class Driver {
    /**
     * A call of a method of a kept object, or else of a static method or, without a method, a constructor of a type.
     * With keep, the result stays here and the reply has a reference to it.
     */
    record Request(long id, Long object, String type, String method, List<JsonElement> arguments, boolean keep) {}

    record Reply(long id, JsonElement result, String thrown) {}

    private final Caller caller = new Caller();
    private final PrintStream replies = new PrintStream(System.out, true, StandardCharsets.UTF_8);

    private Driver() {}

    public static void main(String[] arguments) throws IOException {
        Driver driver = new Driver();
        System.setOut(System.err); // Libraries print there.
        ExecutorService threads = Executors.newCachedThreadPool();
        BufferedReader requests = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line = requests.readLine(); line != null; line = requests.readLine()) {
            Request request = Json.GSON.fromJson(line, Request.class);
            threads.execute(() -> driver.replies.println(Json.GSON.toJson(driver.answer(request))));
        }
        Runtime.getRuntime().halt(0);
    }

    private Reply answer(Request request) {
        try {
            return new Reply(request.id(), Json.GSON.toJsonTree(caller.call(request)), null);
        } catch (InvocationTargetException e) {
            return new Reply(request.id(), null, describe(e.getCause()));
        } catch (ReflectiveOperationException | RuntimeException | LinkageError e) {
            return new Reply(request.id(), null, describe(e));
        }
    }

    private static String describe(Throwable thrown) {
        return thrown + (thrown.getCause() == null ? "" : ", caused by " + describe(thrown.getCause()));
    }
}
