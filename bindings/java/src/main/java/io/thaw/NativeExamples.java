package io.thaw;

/** A thaw_examples, which lasts for one call on one thread, and so needs no {@link Handle}. */
final class NativeExamples implements AutoCloseable {
    final long address;

    NativeExamples(Callbacks callbacks) {
        address = create(callbacks);
    }

    NativeExamples(
            byte[] path, ExamplesOptions options, boolean forEvaluation, Callbacks callbacks) {
        address = read(path, options, forEvaluation, callbacks);
    }

    /** {@code pair} may be null. */
    void addText(byte[] text, byte[] pair, byte[] label) {
        addText(address, text, pair, label);
    }

    void addWords(byte[][] words, byte[][] tags) {
        addWords(address, words, tags);
    }

    void addTensors(NamedTensors inputs, Tensor targets) {
        addTensors(address, inputs, targets);
    }

    @Override
    public void close() {
        free(address);
    }

    private static native long create(Callbacks callbacks);

    private static native long read(
            byte[] path, ExamplesOptions options, boolean forEvaluation, Callbacks callbacks);

    private static native void addText(long examples, byte[] text, byte[] pair, byte[] label);

    private static native void addWords(long examples, byte[][] words, byte[][] tags);

    private static native void addTensors(long examples, NamedTensors inputs, Tensor targets);

    private static native void free(long examples);
}
