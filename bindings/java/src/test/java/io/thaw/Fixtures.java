package io.thaw;

import static org.junit.jupiter.api.Assertions.assertTrue;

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

    static void assertMentions(String message, String... words) {
        for (String word : words) {
            assertTrue(message.contains(word), "no \"" + word + "\" in: " + message);
        }
    }

    static String read(Path file) {
        try {
            return Utf8.decode(Files.readAllBytes(file));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
