package io.thaw;

import static io.thaw.Fixtures.assertMentions;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

import java.io.IOException;
import java.lang.ref.WeakReference;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Properties;
import java.util.stream.Collectors;
import java.util.stream.Stream;

class NativeLibraryTest {
    @TempDir Path scratch;

    /** Prints the version or why there is none, twice, since the reason must not get lost. */
    static final class Version {
        public static void main(String[] args) {
            for (int i = 0; i < 2; i++) {
                try {
                    System.out.println(Thaw.version());
                } catch (UnsatisfiedLinkError e) {
                    System.out.println(e.getMessage());
                }
            }
        }
    }

    private String failure(String option) throws Exception {
        String[] lines = new Jvm(scratch, option, Version.class.getName()).output().split("\n");
        return lines[1];
    }

    @Test
    void theJarHasTheLibrarysVersion() {
        assertEquals(System.getProperty("thaw.version"), Thaw.version());
    }

    @Test
    void severalJvmsShareAFolderAndLeaveNothing() throws Exception {
        List<Jvm> jvms = new ArrayList<>();
        for (int i = 0; i < 3; i++) {
            jvms.add(new Jvm(scratch, "-Djava.io.tmpdir=" + scratch, Version.class.getName()));
        }
        for (Jvm jvm : jvms) {
            assertEquals(Thaw.version() + "\n" + Thaw.version() + "\n", jvm.output());
        }
        assertArrayEquals(new String[0], scratch.toFile().list());
    }

    @Test
    void aFailureNamesThePlatformAndWhatWasLookedFor() throws Exception {
        assertMentions(
                failure("-Dos.arch=riscv64"),
                "on linux-riscv64",
                "io/thaw/native/linux-riscv64/",
                "make java");
        assertMentions(
                failure("-Dio.thaw.tmpdir=absent"),
                "on linux-",
                "libthaw_jni.so",
                "absent",
                "-Dio.thaw.tmpdir");
        assertMentions(
                failure("-Dio.thaw.library=absent.so"),
                "on linux-",
                "-Dio.thaw.library names absent.so");
    }

    @Test
    void platformsAreToldApart() {
        assertEquals(
                "linux-x86_64", NativeLibrary.platform("Linux", "amd64", "/usr/lib/libc.so.6"));
        assertEquals(
                "linux-musl-aarch64",
                NativeLibrary.platform("Linux", "aarch64", "/lib/ld-musl-aarch64.so.1"));
        assertEquals("macosx-aarch64", NativeLibrary.platform("Mac OS X", "aarch64", ""));
    }

    @Test
    void aRefusalGetsTheAdviceThatFits() {
        Properties listing = new Properties();
        listing.setProperty("glibc", "2.34");
        String old = NativeLibrary.advice("libc.so.6: version `GLIBC_2.34' not found", listing);
        String noexec = NativeLibrary.advice("failed to map segment from shared object", listing);
        assertMentions(old, "glibc 2.34 or later");
        assertMentions(noexec, "noexec", "-Dio.thaw.tmpdir");
        assertFalse(old.contains("noexec") || noexec.contains("glibc"));
        assertMentions(NativeLibrary.advice("Fehler", listing), "noexec", "glibc 2.34");
    }

    @Test
    void classLoadersComeAndGo() throws Exception {
        assertEquals("", new Jvm(scratch, Redeploy.class.getName()).output());
    }

    /** As an application server does. */
    static final class Redeploy {
        public static void main(String[] args) throws Exception {
            List<WeakReference<ClassLoader>> loaders =
                    Stream.of(1, 2, 3).parallel().map(i -> useThaw()).collect(Collectors.toList());
            for (int wait = 0; loaders.stream().anyMatch(loader -> loader.get() != null); wait++) {
                assertTrue(wait < 300, "a class loader is still held");
                System.gc();
                Thread.sleep(100);
            }
            useThaw();
        }

        private static WeakReference<ClassLoader> useThaw() {
            URL[] classes = {Model.class.getProtectionDomain().getCodeSource().getLocation()};
            try (URLClassLoader loader = new URLClassLoader(classes, null)) {
                Class<?> type = loader.loadClass(Model.class.getName());
                Object model =
                        type.getMethod("load", Path.class)
                                .invoke(null, Fixtures.path("hf/classifier"));
                Object prediction =
                        type.getMethod("predict", String.class)
                                .invoke(model, "Anna lives in Paris");
                assertEquals("positive 0.5503", prediction.toString());
                return new WeakReference<>(loader);
            } catch (IOException | ReflectiveOperationException e) {
                throw new AssertionError(e);
            }
        }
    }
}
