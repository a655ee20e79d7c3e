package io.thaw;

import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.Locale;
import java.util.Properties;

/**
 * Loads the native library from the jar.
 *
 * <p>Each class loader extracts a copy of its own to a new folder, and removes that at once: Linux
 * keeps what is loaded. So there is nothing to share, lock or clean up. Entry points call {@link
 * #load}; a static initializer would give the reason for a failure only once.
 */
final class NativeLibrary {
    private static final String PROPERTY = "io.thaw.library";
    private static final String LIBRARY = "libthaw_jni.so";
    private static final String LISTING = "bundle.properties";

    private static volatile boolean loaded;

    private NativeLibrary() {}

    static void load() {
        if (!loaded) {
            loadOnce();
        }
    }

    private static synchronized void loadOnce() {
        if (loaded) {
            return;
        }
        String own = System.getProperty(PROPERTY);
        if (own == null) {
            loadBundled();
        } else {
            loadOwn(own);
        }
        String version = Utf8.decode(Thaw.libraryVersion());
        String wanted = readProperties("thaw.properties").getProperty("version");
        if (!version.equals(wanted)) {
            throw failure("it is version " + version + ", but the jar is " + wanted, null);
        }
        loaded = true;
    }

    private static void loadOwn(String path) {
        try {
            System.load(Paths.get(path).toAbsolutePath().toString());
        } catch (UnsatisfiedLinkError e) {
            throw failure("-D" + PROPERTY + " names " + path + ": " + e.getMessage(), e);
        }
    }

    private static void loadBundled() {
        String folder = "native/" + platform() + "/";
        Properties listing = readProperties(folder + LISTING);
        String what = "io/thaw/" + folder + LIBRARY;
        try (TempFolder copies = new TempFolder()) {
            for (String file : listing.getProperty("files").split(" ")) {
                try (InputStream bytes = open(folder + file)) {
                    copies.copy(bytes, file, () -> {});
                }
            }
            System.load(copies.path.resolve(LIBRARY).toString());
        } catch (IOException e) {
            throw failure(
                    what
                            + " could not be copied to "
                            + TempFolder.parent()
                            + " ("
                            + e
                            + "). Name another folder with -D"
                            + TempFolder.PROPERTY,
                    e);
        } catch (UnsatisfiedLinkError e) {
            throw failure(
                    what
                            + " was refused ("
                            + e.getMessage()
                            + "). "
                            + advice(String.valueOf(e.getMessage()), listing),
                    e);
        }
    }

    /** The system's message differs with its language, so without a known word, all is said. */
    static String advice(String refusal, Properties listing) {
        String needs =
                "It needs glibc "
                        + listing.getProperty("glibc")
                        + " or later, and libstdc++ with GLIBCXX_"
                        + listing.getProperty("glibcxx")
                        + ": use a newer system, or build the jar on this one";
        if (refusal.matches("(?s).*(GLIBC|CXXABI|libstdc\\+\\+).*")) {
            return needs;
        }
        String noexec =
                "If "
                        + TempFolder.parent()
                        + " is mounted noexec, name another folder with -D"
                        + TempFolder.PROPERTY;
        return refusal.contains("failed to map segment") ? noexec : noexec + ". " + needs;
    }

    private static Properties readProperties(String resource) {
        try (InputStream bytes = open(resource)) {
            Properties properties = new Properties();
            properties.load(bytes);
            return properties;
        } catch (IOException e) {
            throw failure(
                    e.getMessage()
                            + ". thaw runs on 64-bit Linux: build the jar on this platform with"
                            + " `make java`, or name a "
                            + LIBRARY
                            + " with -D"
                            + PROPERTY,
                    e);
        }
    }

    private static InputStream open(String resource) throws FileNotFoundException {
        InputStream bytes = NativeLibrary.class.getResourceAsStream(resource);
        if (bytes == null) {
            throw new FileNotFoundException("the class path has no io/thaw/" + resource);
        }
        return bytes;
    }

    private static String platform() {
        return platform(System.getProperty("os.name"), System.getProperty("os.arch"), mappings());
    }

    /** The names agree with those that CMakeLists.txt gives the jar's folders. */
    static String platform(String os, String arch, String mappings) {
        String system = os.toLowerCase(Locale.ROOT).replace(" ", "");
        String libc = mappings.contains("/ld-musl-") ? "-musl" : "";
        return system + libc + "-" + (arch.equals("amd64") ? "x86_64" : arch);
    }

    /** What this process has loaded, which tells its C library; one system can have two. */
    private static String mappings() {
        try {
            return new String(
                    Files.readAllBytes(Paths.get("/proc/self/maps")), StandardCharsets.ISO_8859_1);
        } catch (IOException e) {
            return "";
        }
    }

    private static UnsatisfiedLinkError failure(String reason, Throwable cause) {
        UnsatisfiedLinkError error =
                new UnsatisfiedLinkError(
                        "cannot load thaw's native library on " + platform() + ": " + reason);
        error.initCause(cause);
        return error;
    }
}
