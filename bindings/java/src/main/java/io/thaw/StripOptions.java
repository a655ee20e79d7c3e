package io.thaw;

import java.nio.file.Path;

/** What {@link Thaw#strip} takes out. Each method changes this object and returns it. */
public final class StripOptions {
    // Read by C.
    private byte[][] keep;
    private byte[][] drop;
    private boolean dryRun;
    private boolean replace;
    private byte[] repository;

    /** Starts from the defaults: the optimizer's state goes, and all else stays. */
    public StripOptions() {}

    /** Sets globs on the names of tensors that are to stay, whatever else is said. */
    public StripOptions keep(String... globs) {
        keep = Utf8.names(globs, "a glob");
        return this;
    }

    /** Sets globs on the names of more tensors to take out. */
    public StripOptions drop(String... globs) {
        drop = Utf8.names(globs, "a glob");
        return this;
    }

    /** Sets whether only to report. The output may then be null. */
    public StripOptions dryRun(boolean dryRun) {
        this.dryRun = dryRun;
        return this;
    }

    /** Sets whether to replace files that exist, which are otherwise an error. */
    public StripOptions replace(boolean replace) {
        this.replace = replace;
        return this;
    }

    /** Sets the folder in which {@code NAME} and {@code NAME@VERSION} are found. */
    public StripOptions repository(Path folder) {
        repository = Utf8.path(folder);
        return this;
    }
}
