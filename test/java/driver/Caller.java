package driver;

import com.google.gson.JsonElement;
import com.google.gson.JsonParseException;
import java.lang.reflect.Constructor;
import java.lang.reflect.Executable;
import java.lang.reflect.Method;
import java.lang.reflect.Parameter;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/** Calls public methods and constructors by name. One source thus serves releases whose classes have moved. */
final class Caller {
    /** Stands for a kept object. Its number is that of the request that made it. */
    record Reference(long object) {}

    private record Overload(Executable executable, Object[] arguments) {}

    private final Map<Long, Object> kept = new ConcurrentHashMap<>();

    Object call(Driver.Request request) throws ReflectiveOperationException {
        Object target = request.object() == null ? null : kept.get(request.object());
        Overload overload = choose(target == null ? Class.forName(request.type()) : target.getClass(), request);
        Object result = overload.executable() instanceof Method method
            ? method.invoke(target, overload.arguments())
            : ((Constructor<?>) overload.executable()).newInstance(overload.arguments());
        if (!request.keep()) {
            return result;
        }
        kept.put(request.id(), result);
        return new Reference(request.id());
    }

    private Overload choose(Class<?> type, Driver.Request request) throws NoSuchMethodException {
        List<? extends Executable> named = request.method() == null
            ? List.of(type.getConstructors())
            : Arrays.stream(type.getMethods()).filter(m -> m.getName().equals(request.method()) && !m.isBridge()).toList();
        List<Overload> fitting = named.stream().flatMap(executable -> fit(executable, request.arguments()).stream()).toList();
        if (fitting.size() != 1) {
            throw new NoSuchMethodException("the arguments fit " + fitting.size() + " of " + named + " in " + type);
        }
        return fitting.get(0);
    }

    private Optional<Overload> fit(Executable executable, List<JsonElement> arguments) {
        if (executable.getParameterCount() != arguments.size()) {
            return Optional.empty();
        }
        List<Object> values = new ArrayList<>();
        try {
            for (Parameter parameter : executable.getParameters()) {
                values.add(convert(arguments.get(values.size()), parameter));
            }
        } catch (JsonParseException | ClassCastException misfit) {
            return Optional.empty();
        }
        return Optional.of(new Overload(executable, values.toArray()));
    }

    private Object convert(JsonElement argument, Parameter parameter) {
        if (argument.isJsonObject() && argument.getAsJsonObject().has("object")) {
            return parameter.getType().cast(kept.get(Json.GSON.fromJson(argument, Reference.class).object()));
        }
        Object value = Json.GSON.fromJson(argument, parameter.getParameterizedType());
        // Gson would also make a string of a number or a boolean, and the other way round.
        if (argument.isJsonPrimitive() && !argument.equals(Json.GSON.toJsonTree(value))) {
            throw new ClassCastException(argument + " is no " + parameter.getType());
        }
        return value;
    }
}
