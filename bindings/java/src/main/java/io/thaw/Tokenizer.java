package io.thaw;

import java.io.InputStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** WordPiece on its own. Any number of threads may use a tokenizer at once. */
public final class Tokenizer implements AutoCloseable {
    private final Handle handle;

    private Tokenizer(long address) {
        handle = new Handle("the tokenizer", address, Tokenizer::free);
    }

    /**
     * Opens a vocabulary, or the tokenizer of anything that {@link Model#load(String)} takes. It
     * needs, and downloads, only the tokenizer's files.
     */
    public static Tokenizer load(String name) {
        return load(name, new LoadOptions());
    }

    /** As {@link #load(String)}, with the options that bear on a tokenizer. */
    public static Tokenizer load(String name, LoadOptions options) {
        return new Tokenizer(
                Opener.open(Utf8.name(name, "the tokenizer's name"), options, Tokenizer::open));
    }

    /** Opens a vocabulary, or the tokenizer of the model at a path. */
    public static Tokenizer load(Path path) {
        return load(path, new LoadOptions());
    }

    /** As {@link #load(Path)}, with the options that bear on a tokenizer. */
    public static Tokenizer load(Path path, LoadOptions options) {
        return new Tokenizer(Opener.open(Utf8.path(path), options, Tokenizer::open));
    }

    /** Opens a vocabulary, or the tokenizer of what {@link Model#load(InputStream)} takes. */
    public static Tokenizer load(InputStream stream) {
        return load(stream, new LoadOptions());
    }

    /** As {@link #load(InputStream)}, with the options that bear on a tokenizer. */
    public static Tokenizer load(InputStream stream, LoadOptions options) {
        return new Tokenizer(Opener.open(stream, options, Tokenizer::open));
    }

    /** Splits the whole text, and adds {@code [CLS]} and {@code [SEP]}. */
    public List<Token> tokenize(String text) {
        return tokenize(Utf8.encode(text), null);
    }

    /** Splits both texts, and joins them as a model takes them. */
    public List<Token> tokenize(String text, String pair) {
        return tokenize(Utf8.encode(text), Utf8.encode(pair));
    }

    private List<Token> tokenize(byte[] text, byte[] pair) {
        Collector collector = new Collector(text, pair);
        handle.run(address -> split(address, text, pair, collector));
        return Collections.unmodifiableList(collector.tokens);
    }

    /** Frees the tokenizer, as {@link Model#close} frees a model. */
    @Override
    public void close() {
        handle.close();
    }

    private static final class Collector {
        private final List<Token> tokens = new ArrayList<>();
        private final Offsets[] segments;

        Collector(byte[] text, byte[] pair) {
            segments = new Offsets[] {new Offsets(text), new Offsets(pair)};
        }

        /** Called from C. */
        private void found(byte[] text, int id, int segment, int start, int end) {
            Offsets offsets = segments[segment];
            tokens.add(
                    new Token(
                            Utf8.decode(text),
                            id,
                            segment,
                            offsets.toChars(start),
                            offsets.toChars(end)));
        }
    }

    private static native long open(byte[] name, LoadOptions options, Callbacks callbacks);

    private static native void split(long tokenizer, byte[] text, byte[] pair, Collector collector);

    private static native void free(long tokenizer);
}
