package io.thaw;

import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;
import java.util.logging.Level;
import java.util.logging.Logger;

/** Where notices go by default. One that comes with every call must not flood a service's log. */
final class NoticeLog implements Consumer<String> {
    private static final int WARNINGS_OF_A_KIND = 3;
    private static final int KINDS = 64;

    private final Map<String, Integer> counts = new HashMap<>();

    @Override
    public void accept(String notice) {
        Level level = isNews(notice.replaceAll("[0-9]+", "")) ? Level.WARNING : Level.FINE;
        Logger.getLogger("io.thaw").logp(level, null, null, notice.replaceAll("\\p{Cc}", " "));
    }

    private synchronized boolean isNews(String kind) {
        int count = counts.getOrDefault(kind, counts.size() < KINDS ? 0 : WARNINGS_OF_A_KIND);
        if (count == WARNINGS_OF_A_KIND) {
            return false;
        }
        counts.put(kind, count + 1);
        return true;
    }
}
