package driver;

import java.util.ArrayList;
import java.util.List;

/** Where the clients' threads leave things until they are fetched. */
public class Tray<T> {
    private List<T> items = new ArrayList<>();

    public final synchronized void add(T item) {
        items.add(item);
    }

    /** Returns what has been added since the last call, in order. */
    public final synchronized List<T> take() {
        List<T> taken = items;
        items = new ArrayList<>();
        return taken;
    }
}
