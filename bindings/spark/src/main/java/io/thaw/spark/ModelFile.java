package io.thaw.spark;

import io.thaw.LoadOptions;
import io.thaw.Model;

import org.apache.commons.codec.digest.DigestUtils;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkFiles;
import org.apache.spark.sql.SparkSession;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.nio.file.StandardCopyOption;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.WeakHashMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

/**
 * A model as one {@code .thaw} file, on its way from the driver to the executors.
 *
 * <p>The file is named after its content. So stages with the same model share one copy everywhere,
 * and a model that was trained anew is never taken for the old one.
 */
final class ModelFile implements Serializable {
    private static final long serialVersionUID = 1;
    private static final Logger LOG = LoggerFactory.getLogger(ThawTransformer.class);
    private static final String SAVED_NAME = "model.thaw";

    // On the driver.
    private static final Map<SparkSession, Set<String>> SHIPPED = new WeakHashMap<>();
    private static Path folder;

    // On an executor, until it ends.
    private static final Map<String, Model> OPEN = new ConcurrentHashMap<>();

    private final String name;
    final Result result;

    private ModelFile(String name, Result result) {
        this.name = name;
        this.result = result;
    }

    static ModelFile of(Model model) {
        Result result = Result.of(model);
        try {
            Path draft = folder().resolve(UUID.randomUUID() + ".thaw");
            draft.toFile().deleteOnExit();
            model.save(draft);
            Path file = draft.resolveSibling(digest(draft) + ".thaw");
            file.toFile().deleteOnExit();
            Files.move(draft, file, StandardCopyOption.ATOMIC_MOVE);
            return new ModelFile(file.getFileName().toString(), result);
        } catch (IOException e) {
            throw new UncheckedIOException("cannot keep the model in java.io.tmpdir", e);
        }
    }

    private static synchronized Path folder() throws IOException {
        if (folder == null) {
            folder = Files.createTempDirectory("thaw-spark-");
            folder.toFile().deleteOnExit();
        }
        return folder;
    }

    private static String digest(Path file) throws IOException {
        try (InputStream bytes = Files.newInputStream(file)) {
            return DigestUtils.sha256Hex(bytes).substring(0, 32);
        }
    }

    private static synchronized Path onDriver(String name) {
        return folder.resolve(name);
    }

    /** Has Spark send the file to every executor, present or future. */
    void ship(SparkSession spark) {
        synchronized (SHIPPED) {
            Set<String> names = SHIPPED.computeIfAbsent(spark, ignored -> new HashSet<>());
            if (!names.contains(name)) {
                // Spark 4 gives a session's tasks only the files that were added through it.
                spark.sql("ADD FILE \"" + onDriver(name).toUri() + "\"");
                names.add(name);
            }
        }
    }

    /** In a task: the model that this executor's tasks share. */
    Model open(int threads) {
        return OPEN.computeIfAbsent(
                name + " with threads=" + threads,
                what -> {
                    Model model = Model.load(onExecutor(), new LoadOptions().threads(threads));
                    LOG.info("Opened {}", what);
                    return model;
                });
    }

    /** Spark 4 fetches it into the session's folder, which SparkFiles.get does not know. */
    private Path onExecutor() {
        Path root = Paths.get(SparkFiles.getRootDirectory());
        try (Stream<Path> folders = Stream.concat(Stream.of(root), Files.list(root))) {
            return folders.map(folder -> folder.resolve(name))
                    .filter(Files::exists)
                    .findFirst()
                    .orElse(root.resolve(name));
        } catch (IOException e) {
            throw new UncheckedIOException("cannot list " + root, e);
        }
    }

    /** Copies the file into a saved stage's folder, on any file system that Hadoop knows. */
    void saveIn(String stage, SparkContext spark) {
        org.apache.hadoop.fs.Path saved = new org.apache.hadoop.fs.Path(stage, SAVED_NAME);
        try (OutputStream bytes = saved.getFileSystem(spark.hadoopConfiguration()).create(saved)) {
            Files.copy(onDriver(name), bytes);
        } catch (IOException e) {
            throw new UncheckedIOException("cannot write " + saved, e);
        }
    }

    static ModelFile savedIn(String stage, SparkContext spark) {
        org.apache.hadoop.fs.Path saved = new org.apache.hadoop.fs.Path(stage, SAVED_NAME);
        try (InputStream bytes = saved.getFileSystem(spark.hadoopConfiguration()).open(saved);
                Model model = Model.load(bytes)) {
            return of(model);
        } catch (IOException e) {
            throw new UncheckedIOException("cannot read " + saved, e);
        }
    }
}
