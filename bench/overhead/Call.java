import io.thaw.DType;
import io.thaw.LoadOptions;
import io.thaw.Model;
import io.thaw.Tensor;

import java.io.IOException;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;

/** One side of `bench/run bindings`; callers.py describes the protocol. */
final class Call {
    private static final String OUTPUT = "last_hidden_state";

    public static void main(String[] words) throws IOException {
        long[] ids = Arrays.stream(words).skip(2).mapToLong(Long::parseLong).toArray();
        long[] ones = Arrays.stream(ids).map(id -> 1).toArray();
        LoadOptions options = new LoadOptions().threads(Integer.parseInt(words[1]));
        try (Model model = Model.load(words[0], options)) {
            while (System.in.read() >= 0) {
                double computed = model.stats().computeSeconds();
                long start = System.nanoTime();
                float last = call(model, ids, ones);
                double seconds = (System.nanoTime() - start) / 1e9;
                computed = model.stats().computeSeconds() - computed;
                System.out.println(seconds + " " + computed + " " + last);
            }
        }
    }

    private static float call(Model model, long[] ids, long[] ones) {
        Map<String, Tensor> inputs = new HashMap<>();
        inputs.put("input_ids", Tensor.of(new long[][] {ids}));
        inputs.put("attention_mask", Tensor.of(new long[][] {ones}));
        inputs.put("token_type_ids", Tensor.zeros(DType.INT64, 1, ids.length));
        Tensor hidden = model.run(inputs, OUTPUT).get(OUTPUT);
        return hidden.getFloat(0, ids.length - 1, hidden.shape()[2] - 1);
    }
}
