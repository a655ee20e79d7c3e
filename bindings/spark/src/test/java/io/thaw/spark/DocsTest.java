package io.thaw.spark;

import static io.thaw.spark.LocalSpark.MODELS;
import static io.thaw.spark.LocalSpark.ROOT;
import static io.thaw.spark.LocalSpark.SPARK;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.EnumSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

import javax.tools.ToolProvider;

class DocsTest {
    private static final String OPENING =
            "import io.thaw.*; import io.thaw.Model; import io.thaw.spark.*; import"
                + " org.apache.spark.ml.*; import org.apache.spark.ml.clustering.*; import"
                + " org.apache.spark.sql.*; public class Page { public static void run(SparkSession"
                + " spark, String folder) throws Exception {\n";

    private static String page() throws IOException {
        return String.join("\n", Files.readAllLines(ROOT.resolve("docs/spark.md")));
    }

    /** The examples run as one program, with small models in place of the real ones. */
    @Test
    void theExamplesRun(@TempDir Path folder) throws Exception {
        StringBuilder body = new StringBuilder();
        for (Matcher block = Pattern.compile("(?s)```java\n(.*?)```").matcher(page());
                block.find(); ) {
            body.append(block.group(1));
        }
        String program =
                (OPENING + body + "}}")
                        .replace("hf:dslim/bert-base-NER", MODELS + "/tagger")
                        .replace("hf:sentence-transformers/all-MiniLM-L6-v2", MODELS + "/embedder");
        Path source = Files.write(folder.resolve("Page.java"), Collections.singleton(program));
        assertEquals(
                0,
                ToolProvider.getSystemJavaCompiler()
                        .run(
                                null,
                                null,
                                null,
                                "-proc:none",
                                "-encoding",
                                "UTF-8",
                                source.toString()));
        try (URLClassLoader loader =
                new URLClassLoader(
                        new URL[] {folder.toUri().toURL()}, getClass().getClassLoader())) {
            loader.loadClass("Page")
                    .getMethod("run", SparkSession.class, String.class)
                    .invoke(null, SPARK, folder.toString());
        }
        assertTrue(Files.isDirectory(folder.resolve("topics/stages")));
    }

    @Test
    void theTypesAreThoseOfTheColumns() throws IOException {
        String page = page().replace(" ", "");
        for (Result result : EnumSet.complementOf(EnumSet.of(Result.EMBED))) {
            assertTrue(page.contains("`" + result.type.catalogString() + "`"), result::name);
        }
    }
}
