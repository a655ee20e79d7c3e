package io.thaw;

import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;

/**
 * Keeps an object to one thread at a time, which may re-enter it from a listener. Another thread is
 * refused and not made to wait, since that listener might be waiting for it.
 */
final class Turns {
    private final String what;
    private final Runnable release;
    private final ReentrantLock lock = new ReentrantLock();
    private volatile boolean closed;

    /**
     * {@code release} runs once the object is closed and nobody has a turn, maybe more than once.
     */
    Turns(String what, Runnable release) {
        this.what = what;
        this.release = release;
    }

    <T> T take(Supplier<T> body) {
        if (closed || !lock.tryLock()) {
            throw new IllegalStateException(
                    what
                            + (closed
                                    ? " is closed"
                                    : " is in use on another thread; to share it, take its"
                                            + " model()"));
        }
        try {
            checkOpen();
            return body.get();
        } finally {
            lock.unlock();
            releaseIfDone();
        }
    }

    void run(Runnable body) {
        take(
                () -> {
                    body.run();
                    return null;
                });
    }

    void checkOpen() {
        if (closed) {
            throw new IllegalStateException(what + " is closed");
        }
    }

    boolean isClosed() {
        return closed;
    }

    void close() {
        closed = true;
        releaseIfDone();
    }

    private void releaseIfDone() {
        if (closed && !lock.isHeldByCurrentThread() && lock.tryLock()) {
            try {
                release.run();
            } finally {
                lock.unlock();
            }
        }
    }
}
