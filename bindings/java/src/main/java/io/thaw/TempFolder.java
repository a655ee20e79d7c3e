package io.thaw;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;

/** A new folder that only this user can enter, and that goes with its files when closed. */
final class TempFolder implements AutoCloseable {
    static final String PROPERTY = "io.thaw.tmpdir";

    private final Path folder;

    TempFolder() throws IOException {
        folder = Files.createTempDirectory(parent().toAbsolutePath(), "thaw-");
    }

    static Path parent() {
        return Paths.get(System.getProperty(PROPERTY, System.getProperty("java.io.tmpdir")));
    }

    Path resolve(String name) {
        return folder.resolve(name);
    }

    /** A file that will not go, as on NFS while it is open, is no reason to fail. */
    @Override
    public void close() {
        delete(folder.toFile());
    }

    private static void delete(File file) {
        File[] children = file.listFiles();
        for (File child : children == null ? new File[0] : children) {
            delete(child);
        }
        if (!file.delete()) {
            file.deleteOnExit();
        }
    }
}
