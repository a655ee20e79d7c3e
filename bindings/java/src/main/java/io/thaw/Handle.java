package io.thaw;

import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.LongConsumer;
import java.util.function.LongFunction;

/**
 * Owns a native object, and lends its address only for the length of a call.
 *
 * <p>The object is freed once: when the handle is closed or collected, and its last call has
 * returned. Nothing here blocks, so a callback may close any handle. Calls are not kept apart: the
 * owner of an object that is for one thread at a time needs a lock of its own.
 */
final class Handle implements AutoCloseable {
    private final String what;
    private final Resource resource;

    /**
     * {@code what} is as in "the model". {@code free} may run on any thread, and must not refer to
     * the handle or its owner, which could then never be collected.
     */
    Handle(String what, long address, LongConsumer free) {
        this.what = what;
        this.resource = new Resource(this, address, free);
    }

    /** Makes a call with the address, or throws IllegalStateException if the handle is closed. */
    <T> T call(LongFunction<T> body) {
        boolean open;
        synchronized (this) { // Keeps the handle reachable; Java 8 has no reachabilityFence.
            open = resource.enter();
        }
        if (!open) {
            throw new IllegalStateException(what + " is closed");
        }
        try {
            return body.apply(resource.address);
        } finally {
            resource.leave();
        }
    }

    /** As {@link #call}, with no result. */
    void run(LongConsumer body) {
        call(
                address -> {
                    body.accept(address);
                    return null;
                });
    }

    @Override
    public void close() {
        resource.close();
    }

    private static final class Resource extends Reaper.Orphan {
        private static final int CLOSED = 1;
        private static final int CALL = 2;

        private final long address;
        private final LongConsumer free;
        private final AtomicInteger state = new AtomicInteger();

        Resource(Handle handle, long address, LongConsumer free) {
            super(handle);
            this.address = address;
            this.free = free;
            Reaper.watch(this);
        }

        boolean enter() {
            return (state.getAndUpdate(s -> (s & CLOSED) == 0 ? s + CALL : s) & CLOSED) == 0;
        }

        void leave() {
            if (state.addAndGet(-CALL) == CLOSED) {
                free.accept(address);
            }
        }

        @Override
        void close() {
            Reaper.forget(this);
            if (state.getAndUpdate(s -> s | CLOSED) == 0) {
                free.accept(address);
            }
        }
    }
}
