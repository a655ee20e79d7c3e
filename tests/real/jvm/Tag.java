import io.thaw.Entity;
import io.thaw.LoadOptions;
import io.thaw.Model;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.stream.Collectors;

/**
 * {@code Tag TEXTS MODEL [VOCAB LABELS]} prints a line of JSON for each line of TEXTS, and then one
 * of the memory that took.
 */
public final class Tag {
    private Tag() {}

    public static void main(String[] args) throws IOException {
        LoadOptions options = new LoadOptions();
        if (args.length > 2) {
            options.vocab(args[2]).labels(args[3]);
        }
        long before = privateBytes();
        try (Model model = Model.load(args[1], options)) {
            for (String text : Files.readAllLines(Paths.get(args[0]))) {
                System.out.println(
                        model.predict(text).entities().stream()
                                .map(e -> json(e, text))
                                .collect(Collectors.toList()));
            }
            System.out.println(
                    "{\"counted\": "
                            + model.memory().total()
                            + ", \"grown\": "
                            + (privateBytes() - before)
                            + "}");
        }
    }

    private static String json(Entity e, String text) {
        String form = "{\"label\": \"%s\", \"start\": %s, \"end\": %s, \"score\": %s}";
        return String.format(
                form,
                e.label(),
                text.codePointCount(0, e.start()),
                text.codePointCount(0, e.end()),
                e.score());
    }

    /** Unlike the whole resident size, this does not count ZGC's heap three times. */
    private static long privateBytes() throws IOException {
        String status = String.join(" ", Files.readAllLines(Paths.get("/proc/self/status")));
        return 1024 * Long.parseLong(status.replaceFirst(".*RssAnon:\\s*(\\d+).*", "$1"));
    }
}
