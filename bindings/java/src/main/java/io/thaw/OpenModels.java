package io.thaw;

import java.util.HashSet;
import java.util.Set;

/**
 * The models that have not been freed.
 *
 * <p>A forgotten model is a few bytes of heap, so a program that loads one for each request could
 * run out of native memory before it ever collects. As the JDK does for direct buffers, a load
 * therefore asks for a collection when much has piled up: over 1 GiB, and twice the least that has
 * been held since it last asked.
 */
final class OpenModels {
    private static final long LEAST_TO_COLLECT = 1L << 30;

    /** What even a tiny model counts for, since it holds files open. */
    private static final long OVERHEAD = 4L << 20;

    private static final Set<NativeModel> OPEN = new HashSet<>();
    private static long lowMark;

    private OpenModels() {}

    static synchronized void add(NativeModel model) {
        OPEN.add(model);
    }

    static synchronized void remove(NativeModel model) {
        OPEN.remove(model);
    }

    static synchronized long memory() {
        Set<Object> counted = new HashSet<>();
        return OPEN.stream()
                .filter(model -> counted.add(model.account))
                .mapToLong(model -> model.memory().total())
                .sum();
    }

    static void collectIfPiledUp() {
        if (havePiledUp()) {
            System.gc();
        }
    }

    private static synchronized boolean havePiledUp() {
        long held = memory() + OPEN.size() * OVERHEAD;
        boolean piledUp = held > Math.max(LEAST_TO_COLLECT, 2 * lowMark);
        lowMark = piledUp ? held : Math.min(lowMark, held);
        return piledUp;
    }
}
