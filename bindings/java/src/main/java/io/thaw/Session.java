package io.thaw;

import java.util.Map;

/** The buffers for one call at a time. Its {@link NativeModel} frees it. */
final class Session {
    final long address;
    private Stats counted = Stats.NONE;

    Session(long model, int threads, boolean traced) {
        address = create(model, threads, traced);
    }

    /** Returns what was done since the last time this was asked. */
    Stats takeStats() {
        Stats before = counted;
        counted = stats(address);
        return counted.plus(-1, before);
    }

    void free() {
        free(address);
    }

    private static native long create(long model, int threads, boolean traced);

    private static native void free(long session);

    private static native Stats stats(long session);

    static native void prepare(long session, Callbacks callbacks);

    static native void predict(long session, Batch batch, Callbacks callbacks);

    static native Map<String, Tensor> run(
            long session,
            byte[] signature,
            NamedTensors inputs,
            byte[][] outputs,
            Callbacks callbacks);
}
