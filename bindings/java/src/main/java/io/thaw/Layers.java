package io.thaw;

/** The layers of a {@link Sequential} model that has no weights yet, and how to build it. */
final class Layers {
    private final Handle handle;

    Model encoder;
    long[] inputShape;
    long maxMemory;

    Layers() {
        NativeLibrary.load();
        handle = new Handle("the list of layers", create(null), Layers::free);
    }

    void add(Layer layer) {
        if (layer.encoder == null) {
            handle.run(layers -> add(layers, layer, 0));
        } else {
            handle.run(layers -> layer.encoder.handle.run(model -> add(layers, layer, model)));
            encoder = layer.encoder;
        }
    }

    /**
     * Unless the input's shape was set, it is {@code shape} or that of {@code examples}. Either may
     * be null.
     */
    Model build(long[] shape, NativeExamples examples, long seed) {
        long[] input = inputShape != null ? inputShape : shape;
        long address =
                handle.call(
                        layers ->
                                build(
                                        layers,
                                        input,
                                        examples != null ? examples.address : 0,
                                        seed,
                                        maxMemory));
        return encoder != null
                ? encoder.derive(address, encoder.threads(), encoder.callbacks)
                : new Model(address, new LoadOptions());
    }

    void close() {
        handle.close();
    }

    private static native long create(Callbacks callbacks);

    private static native void add(long layers, Layer layer, long encoder);

    private static native long build(
            long layers, long[] shape, long examples, long seed, long maxMemory);

    private static native void free(long layers);
}
