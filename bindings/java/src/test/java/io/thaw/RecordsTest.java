package io.thaw;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.api.io.TempDir;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

class RecordsTest {
    private static final Map<String, Tensor> ROW =
            Collections.singletonMap("a", Tensor.of(new long[] {7}));

    @TempDir Path folder;

    private List<Path> files() throws IOException {
        try (Stream<Path> files = Files.list(folder)) {
            return files.collect(Collectors.toList());
        }
    }

    private Path write(String name, RecordOptions options, List<Map<String, Tensor>> rows) {
        Path file = folder.resolve(name);
        try (RecordWriter writer = RecordWriter.open(file, options)) {
            rows.forEach(writer::write);
            writer.finish();
        }
        return file;
    }

    private static List<Map<String, Tensor>> read(Path file) {
        List<Map<String, Tensor>> rows = new ArrayList<>();
        try (RecordReader reader = RecordReader.open(file)) {
            reader.forEach(rows::add);
            assertThrows(IllegalStateException.class, reader::iterator);
        }
        return rows;
    }

    @Test
    void featuresComeBackFlatInEveryCompression() throws IOException {
        byte[] raw = {0, -1, 0};
        Map<String, Tensor> given = new HashMap<>();
        given.put("ids", Tensor.of(new int[][] {{1, -2}, {3, 4}}));
        given.put("weight", Tensor.of(0.5));
        given.put("北\uD83D\uDE00", Tensor.ofBytes(raw));
        Map<String, Tensor> flat = new HashMap<>();
        flat.put("ids", Tensor.of(new long[] {1, -2, 3, 4}));
        flat.put("weight", Tensor.of(new float[] {0.5f}));
        flat.put("北\uD83D\uDE00", Tensor.ofBytes(Collections.singletonList(raw)));
        for (Compression compression : Compression.values()) {
            Path file =
                    write(
                            compression.name(),
                            new RecordOptions().compression(compression),
                            Arrays.asList(given, ROW));
            assertEquals(Arrays.asList(flat, ROW), read(file));
        }
        assertEquals(0x1f, Files.readAllBytes(folder.resolve("GZIP"))[0]);
        assertEquals(0x78, Files.readAllBytes(folder.resolve("ZLIB"))[0]);
    }

    @Test
    void anExceptionPublishesNothingAndKeepsTheOldFile() throws IOException {
        Path file = write("rows", new RecordOptions(), Collections.singletonList(ROW));
        Lessons.assertRefused(RuntimeException.class, "exists", () -> RecordWriter.open(file));
        SQLException lost = new SQLException("the connection was lost");
        Executable failing =
                () -> {
                    try (RecordWriter writer =
                            RecordWriter.open(file, new RecordOptions().replace(true))) {
                        writer.write(ROW);
                        writer.write(ROW);
                        throw lost;
                    }
                };
        assertSame(lost, assertThrows(SQLException.class, failing));
        assertEquals(Collections.singletonList(file), files());
        assertEquals(1, read(file).size());
    }

    @Test
    void closingWithoutFinishingIsNotSilent() throws IOException {
        RecordWriter writer = RecordWriter.open(folder.resolve("rows"));
        writer.write(ROW);
        Lessons.assertRefused(IllegalStateException.class, "finish()", writer::close);
        writer.close();
        Lessons.assertRefused(IllegalStateException.class, "closed", writer::finish);
        Lessons.assertRefused(IllegalStateException.class, "closed", () -> writer.write(ROW));
        try (RecordWriter discarded = RecordWriter.open(folder.resolve("rows"))) {
            discarded.discard();
        }
        assertEquals(Collections.emptyList(), files());
    }

    @Test
    void threadsMayShareAWriter() {
        try (RecordWriter writer = RecordWriter.open(folder.resolve("rows.gz"))) {
            IntStream.range(0, 2000).parallel().forEach(i -> writer.write(ROW));
            writer.finish();
        }
        assertEquals(Collections.nCopies(2000, ROW), read(folder.resolve("rows.gz")));
    }

    @Test
    void aFileCutShortNeverSeemsToEnd() throws IOException {
        Path file = write("rows", new RecordOptions(), Arrays.asList(ROW, ROW));
        Files.write(file, Arrays.copyOf(Files.readAllBytes(file), (int) Files.size(file) - 1));
        try (RecordReader reader = RecordReader.open(file)) {
            Iterator<Map<String, Tensor>> rows = reader.iterator();
            assertEquals(ROW, rows.next());
            Lessons.assertRefused(ThawException.class, "record 2", rows::hasNext);
            assertThrows(ThawException.class, rows::hasNext);
        }
    }

    @Test
    void aClosedReaderIsAnException() {
        RecordReader reader =
                RecordReader.open(write("rows", new RecordOptions(), Arrays.asList(ROW, ROW)));
        Iterator<Map<String, Tensor>> rows = reader.iterator();
        reader.close();
        Lessons.assertRefused(IllegalStateException.class, "closed", rows::next);
    }
}
