import io.thaw.FitOptions;
import io.thaw.Model;
import io.thaw.RecordWriter;
import io.thaw.Tensor;
import io.thaw.Trainer;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.Map;
import java.util.Random;

/** Java's side of java_test.py: one step, named by a property, in the working folder. */
public final class RoundTrip {
    private static final int COUNT = 240;

    private final Tensor points;
    private final Tensor labels;

    /** Three clouds of points, each out along an axis of its own. */
    private RoundTrip() {
        Random random = new Random(1);
        float[][] rows = new float[COUNT][4];
        int[] classes = new int[COUNT];
        for (int i = 0; i < COUNT; i++) {
            classes[i] = random.nextInt(3);
            for (int axis = 0; axis < 4; axis++) {
                rows[i][axis] = (float) random.nextGaussian() + (axis == classes[i] ? 3 : 0);
            }
        }
        points = Tensor.of(rows);
        labels = Tensor.of(classes);
    }

    public static void main(String[] arguments) throws IOException {
        // Given any argument, Java 8's own launcher makes -Xcheck:jni warn.
        String[] step = System.getProperty("step").split(" ");
        switch (step[0]) {
            case "write":
                new RoundTrip().write();
                break;
            case "predict":
                new RoundTrip().predict(step[1]);
                break;
            case "fit":
                new RoundTrip().fit(step[1]);
                break;
            case "image":
                passImage();
                break;
            default:
                throw new IllegalArgumentException("there is no step " + step[0]);
        }
    }

    private void write() {
        try (RecordWriter writer = RecordWriter.open(Paths.get("points.tfrecord.gz"))) {
            for (int i = 0; i < COUNT; i++) {
                Map<String, Tensor> features = new HashMap<>();
                features.put("point", points.row(i));
                features.put("label", labels.row(i));
                features.put("note", Tensor.of("\uD83D\uDE00\0" + i));
                writer.write(features);
            }
            writer.finish();
        }
    }

    private void predict(String name) {
        try (Model model = Model.load(Paths.get(name))) {
            String input = model.inputs().keySet().iterator().next();
            for (Tensor output : model.run(Collections.singletonMap(input, points)).values()) {
                System.out.println(Arrays.toString(output.toArray(double[].class)));
            }
        }
    }

    /** The loss, the optimizer and its rate are those that Keras saved. */
    private void fit(String name) {
        try (Model model = Model.load(Paths.get(name));
                Trainer trainer = model.compile()) {
            FitOptions options = new FitOptions().epochs(4).batchSize(COUNT);
            System.out.println(Arrays.toString(trainer.fit(points, labels, options).losses()));
        }
    }

    private static void passImage() throws IOException {
        Tensor png = Tensor.ofBytes(Files.readAllBytes(Paths.get("image.png")));
        try (Model model = Model.load(Paths.get("image"))) {
            Map<String, Tensor> outputs = model.run(Collections.singletonMap("png", png));
            Files.write(Paths.get("same.png"), outputs.get("same").getBytes());
            Files.write(Paths.get("again.png"), outputs.get("again").getBytes());
            Files.write(Paths.get("decoded.pixels"), outputs.get("pixels").toArray(byte[].class));
        }
    }
}
