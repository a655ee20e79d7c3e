package io.thaw;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;

/** The tiny models of tests/fixtures. */
final class Fixtures {
    static final Path ROOT = Paths.get(System.getProperty("thaw.root")).normalize();

    private Fixtures() {}

    static Path path(String name) {
        return ROOT.resolve("tests/fixtures").resolve(name);
    }

    static String read(Path file) {
        try {
            return Utf8.decode(Files.readAllBytes(file));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
