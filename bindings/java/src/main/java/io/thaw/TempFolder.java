package io.thaw;

import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.logging.Level;
import java.util.logging.Logger;

/** A new folder that only this user can enter, and that goes with its files when closed. */
final class TempFolder implements AutoCloseable {
    static final String PROPERTY = "io.thaw.tmpdir";

    final Path path;

    TempFolder() throws IOException {
        path = Files.createTempDirectory(parent(), "thaw-");
    }

    static Path parent() {
        return Paths.get(System.getProperty(PROPERTY, System.getProperty("java.io.tmpdir")))
                .toAbsolutePath();
    }

    /** Only {@code poll} can cancel it, whereas an interrupt would break Java 8's Files.copy. */
    Path copy(InputStream content, String name, Runnable poll) throws IOException {
        Path file = path.resolve(name);
        try (OutputStream out = new FileOutputStream(file.toFile())) {
            byte[] piece = new byte[1 << 16];
            for (int size = content.read(piece); size >= 0; size = content.read(piece)) {
                poll.run();
                out.write(piece, 0, size);
            }
        }
        return file;
    }

    @Override
    public void close() {
        delete(path);
    }

    /** A file that will not go, as on NFS while it is open, is no reason to fail. */
    private static void delete(Path file) {
        try {
            if (Files.isDirectory(file, LinkOption.NOFOLLOW_LINKS)) {
                try (DirectoryStream<Path> children = Files.newDirectoryStream(file)) {
                    children.forEach(TempFolder::delete);
                }
            }
            Files.delete(file);
        } catch (IOException e) {
            Logger.getLogger("io.thaw").log(Level.FINE, "a temporary file stays", e);
        }
    }
}
