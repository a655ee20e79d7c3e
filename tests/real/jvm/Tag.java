import io.thaw.Entity;
import io.thaw.LoadOptions;
import io.thaw.Model;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Paths;

/** {@code Tag TEXT MODEL [VOCAB LABELS]} prints each entity, and then the memory that took. */
public final class Tag {
    private Tag() {}

    public static void main(String[] args) throws IOException {
        LoadOptions options = new LoadOptions();
        if (args.length > 2) {
            options.vocab(args[2]).labels(args[3]);
        }
        long before = privateBytes();
        try (Model model = Model.load(args[1], options)) {
            for (Entity entity : model.predict(args[0]).entities()) {
                System.out.println(entity.label() + " " + entity.start() + " " + entity.end());
            }
            System.out.println(
                    "{\"counted\": "
                            + model.memory().total()
                            + ", \"grown\": "
                            + (privateBytes() - before)
                            + "}");
        }
    }

    /** Unlike the whole resident size, this does not count ZGC's heap three times. */
    private static long privateBytes() throws IOException {
        String status = String.join(" ", Files.readAllLines(Paths.get("/proc/self/status")));
        return 1024 * Long.parseLong(status.replaceFirst(".*RssAnon:\\s*(\\d+).*", "$1"));
    }
}
