package io.thaw;

import java.util.concurrent.CancellationException;

/**
 * A model, a file or an input could not be used. The message names the place, the cause, and what
 * to try. The object that threw it stays usable.
 */
public final class ThawException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    // Two codes of thaw_status; those between them are the kinds, in order.
    private static final int ARGUMENT = 1;
    private static final int CANCELLED = 8;

    /** What went wrong. Later versions may add kinds. */
    public enum Kind {
        /** There is no such file or model. */
        NOT_FOUND,
        /** The system or the network failed. */
        IO,
        /** A model's file is damaged, foreign or incomplete. */
        MODEL,
        /** The model is sound, but needs something that thaw lacks. */
        UNSUPPORTED,
        /** The inputs are malformed, or do not fit the model. */
        DATA,
        /** Native memory ran out, or would pass {@link LoadOptions#maxMemory}. */
        MEMORY
    }

    /** What went wrong. */
    private final Kind kind;

    ThawException(Kind kind, String message, Throwable cause) {
        super(message, cause);
        this.kind = kind;
    }

    /** Returns what went wrong. */
    public Kind kind() {
        return kind;
    }

    /** Called from C. */
    private static void raise(int status, byte[] utf8) {
        String message = Flags.explain(Utf8.decode(utf8));
        if (status == ARGUMENT) {
            throw new IllegalArgumentException(message);
        }
        if (status == CANCELLED) {
            throw new CancellationException(message);
        }
        throw new ThawException(Kind.values()[status - ARGUMENT - 1], message, null);
    }
}
