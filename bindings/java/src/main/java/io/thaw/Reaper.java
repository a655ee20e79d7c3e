package io.thaw;

import java.lang.ref.PhantomReference;
import java.lang.ref.ReferenceQueue;
import java.util.HashSet;
import java.util.Set;

/**
 * Closes what callers forgot to, as java.lang.ref.Cleaner does from Java 9. Its thread ends when
 * nothing is open, so that it does not keep a class loader alive.
 */
final class Reaper {
    private static final long IDLE_MILLISECONDS = 1000;
    private static final ReferenceQueue<Object> QUEUE = new ReferenceQueue<>();
    private static final Set<Orphan> WATCHED = new HashSet<>();
    private static boolean running;

    /** What is left of an object once it is collected. */
    abstract static class Orphan extends PhantomReference<Object> {
        Orphan(Object owner) {
            super(owner, QUEUE);
        }

        abstract void close();
    }

    private Reaper() {}

    static synchronized void watch(Orphan orphan) {
        WATCHED.add(orphan);
        if (!running) {
            Thread thread = new Thread(Reaper::reap, "thaw-reaper");
            thread.setDaemon(true);
            thread.setContextClassLoader(null);
            thread.start();
            running = true;
        }
    }

    static synchronized void forget(Orphan orphan) {
        WATCHED.remove(orphan);
    }

    private static synchronized boolean goesOn() {
        running = !WATCHED.isEmpty();
        return running;
    }

    private static void reap() {
        do {
            try {
                Orphan orphan = (Orphan) QUEUE.remove(IDLE_MILLISECONDS);
                if (orphan != null) {
                    orphan.close();
                }
            } catch (InterruptedException e) {
                // A container interrupts threads that it finds; what is open still needs this one.
            }
        } while (goesOn());
    }
}
