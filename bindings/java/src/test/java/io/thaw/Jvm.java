package io.thaw;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** A fresh JVM of the tests' own kind, with their class path. */
final class Jvm {
    private final Process process;
    private final Path log;

    /** Starts in {@code folder}. The arguments are options, then a class, then its arguments. */
    Jvm(Path folder, String... arguments) throws IOException {
        List<String> command = new ArrayList<>();
        command.add(Paths.get(System.getProperty("java.home"), "bin", "java").toString());
        command.addAll(Arrays.asList("-cp", System.getProperty("java.class.path")));
        command.add("-Dthaw.root=" + Fixtures.ROOT);
        command.add("-Xrs"); // Or -Xcheck:jni warns that a background job ignores SIGINT.
        command.add("-XX:TieredStopAtLevel=1"); // The cheaper compiler, for a short life.
        if (version() >= 24) {
            command.add("--enable-native-access=ALL-UNNAMED");
        }
        command.addAll(Arrays.asList(arguments));
        log = Files.createTempFile("thaw-test", ".log");
        ProcessBuilder builder = new ProcessBuilder(command).directory(folder.toFile());
        builder.environment().remove("JAVA_TOOL_OPTIONS");
        process = builder.redirectErrorStream(true).redirectOutput(log.toFile()).start();
    }

    static int version() {
        return Integer.parseInt(System.getProperty("java.specification.version").replace("1.", ""));
    }

    /** Waits for it to succeed, and returns all that it printed on both streams. */
    String output() throws IOException, InterruptedException {
        boolean ended = process.waitFor(8, TimeUnit.MINUTES);
        process.destroyForcibly();
        String output = Fixtures.read(log);
        Files.delete(log);
        assertTrue(ended, "it hangs: " + output);
        assertEquals(0, process.exitValue(), output);
        return output;
    }
}
