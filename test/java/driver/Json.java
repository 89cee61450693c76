package driver;

import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import com.google.gson.JsonDeserializer;
import com.google.gson.JsonNull;
import com.google.gson.JsonObject;
import com.google.gson.JsonSerializer;
import java.nio.charset.StandardCharsets;
import java.util.Random;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageAccessor;
import org.apache.rocketmq.common.message.MessageDecoder;

/** How values travel: field by field, except for messages. A map with objects for keys is a list of pairs. */
final class Json {
    static final Gson GSON = new GsonBuilder()
        .enableComplexMapKeySerialization()
        .registerTypeAdapter(Message.class, (JsonDeserializer<Message>) (json, type, context) -> message((JsonObject) json))
        .registerTypeHierarchyAdapter(Message.class, (JsonSerializer<Message>) (m, type, context) -> context.serialize(Delivery.of(m)))
        .registerTypeAdapter(Random.class, (JsonSerializer<Random>) (random, type, context) -> JsonNull.INSTANCE) // Routes have one.
        .create();

    private Json() {}

    /** Reads the topic, body, tag and properties of a wire.Message. */
    private static Message message(JsonObject json) {
        Message message = new Message(
            json.get("Topic").getAsString(), json.get("Tag").getAsString(),
            json.get("Body").getAsString().getBytes(StandardCharsets.UTF_8));
        MessageDecoder.string2messageProperties(json.get("Properties").getAsString())
            .forEach((name, value) -> MessageAccessor.putProperty(message, name, value));
        return message;
    }
}
