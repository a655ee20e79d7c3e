package io.thaw;

import java.util.ArrayDeque;
import java.util.Deque;

/**
 * The native side of a {@link Model}: the library's model and its idle sessions. It refers to
 * nothing of the user's, so it can be freed once the model is collected.
 */
final class NativeModel {
    /** A burst of callers leaves no more sessions behind than could be busy at once. */
    private static final int MOST_IDLE = Math.max(8, Runtime.getRuntime().availableProcessors());

    /** Stands for the count of memory, which a model shares with those derived from it. */
    final Object account;

    final int threads;
    final boolean traced;
    private final long address;
    private final Deque<Session> idle = new ArrayDeque<>();
    private Stats stats = Stats.NONE;

    NativeModel(long address, int threads, boolean traced, Object account) {
        this.account = account;
        this.address = address;
        this.threads = threads;
        this.traced = traced;
        OpenModels.add(this);
        OpenModels.collectIfPiledUp();
    }

    /** Lends the session that was used last, whose buffers are the likeliest to be warm. */
    Session borrow() {
        Session session = takeIdle();
        return session != null ? session : new Session(address, threads, traced);
    }

    private synchronized Session takeIdle() {
        return idle.pollFirst();
    }

    synchronized void giveBack(Session session) {
        idle.addFirst(session);
        if (idle.size() > MOST_IDLE) {
            idle.removeLast().free();
        }
    }

    /** Returns whether there were any. */
    synchronized boolean freeIdleSessions() {
        boolean any = !idle.isEmpty();
        idle.forEach(Session::free);
        idle.clear();
        return any;
    }

    synchronized void count(Stats call) {
        stats = call.plus(1, stats);
    }

    synchronized Stats stats() {
        return stats;
    }

    Memory memory() {
        return new Memory(
                memory(address, 0), memory(address, 1), memory(address, 2), memory(address, 3));
    }

    void free() {
        OpenModels.remove(this);
        freeIdleSessions();
        free(address);
    }

    static native long open(byte[] name, LoadOptions options, Callbacks callbacks);

    static native byte[] inspect(long model, InspectOptions options);

    static native byte[] diff(long a, long b);

    static native void save(long model, byte[] path, SaveOptions options, Callbacks callbacks);

    private static native long memory(long model, int use);

    private static native void free(long model);
}
