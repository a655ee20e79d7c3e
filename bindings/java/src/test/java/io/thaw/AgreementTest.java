package io.thaw;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Base64;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.FutureTask;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Every fixture gives, through Java, the answers that TensorFlow or transformers recorded. */
class AgreementTest {
    private static final double TOLERANCE = 2e-5;
    private static final long SMALL_STACK = 256 << 10;

    static List<Path> fixtures() throws IOException {
        try (Stream<Path> files = Files.walk(Fixtures.path(""), 2)) {
            return files.filter(file -> file.toString().endsWith(".expected.json"))
                    .sorted()
                    .collect(Collectors.toList());
        }
    }

    /** Services often shrink their threads' stacks, and native code that overflows one crashes. */
    @ParameterizedTest
    @MethodSource("fixtures")
    void agreesOnASmallStack(Path file) throws Exception {
        FutureTask<Void> check = new FutureTask<>(() -> check(file), null);
        new Thread(null, check, "small", SMALL_STACK).start();
        check.get();
    }

    private static void check(Path file) {
        Map<?, ?> expected = (Map<?, ?>) Json.parse(Fixtures.read(file));
        LoadOptions options = options((List<?>) expected.get("args"), file.getParent());
        try (Model model =
                Model.load(file.resolveSibling((String) expected.get("model")), options)) {
            for (Object run : (List<?>) expected.get("runs")) {
                checkRun(model, (Map<?, ?>) run);
            }
            for (Object one : (List<?>) expected.get("predictions")) {
                checkPrediction(model, (Map<?, ?>) one);
            }
        }
    }

    private static LoadOptions options(List<?> args, Path folder) {
        LoadOptions options = new LoadOptions().notices(notice -> {});
        Map<String, Function<Path, LoadOptions>> setters = new HashMap<>();
        setters.put("--vocab", options::vocab);
        setters.put("--labels", options::labels);
        setters.put("--base", options::base);
        for (int i = 0; i < args.size(); i += 2) {
            setters.get(args.get(i)).apply(folder.resolve((String) args.get(i + 1)));
        }
        return options;
    }

    private static void checkRun(Model model, Map<?, ?> run) {
        Map<String, Tensor> inputs = new HashMap<>();
        ((Map<?, ?>) run.get("inputs"))
                .forEach((name, nested) -> inputs.put((String) name, tensor(nested)));
        Map<?, ?> wanted = (Map<?, ?>) run.get("outputs");
        String[] names = wanted.keySet().stream().map(String.class::cast).toArray(String[]::new);
        Map<String, Tensor> outputs = model.run(inputs, names);
        assertArrayEquals(names, outputs.keySet().toArray());
        outputs.forEach((name, tensor) -> assertAgrees(wanted.get(name), nested(tensor), name));
    }

    private static Tensor tensor(Object nested) {
        List<Object> flat = Collections.singletonList(nested);
        List<Integer> shape = new ArrayList<>();
        while (!flat.isEmpty() && flat.get(0) instanceof List) {
            shape.add(((List<?>) flat.get(0)).size());
            flat =
                    flat.stream()
                            .flatMap(list -> ((List<?>) list).stream())
                            .collect(Collectors.toList());
        }
        Tensor tensor;
        if (flat.stream().allMatch(Long.class::isInstance)) {
            tensor = Tensor.of(flat.toArray(new Long[0]));
        } else if (flat.get(0) instanceof Number) {
            tensor =
                    Tensor.of(flat.stream().mapToDouble(n -> ((Number) n).doubleValue()).toArray());
        } else if (flat.get(0) instanceof Boolean) {
            tensor = Tensor.of(flat.toArray(new Boolean[0]));
        } else {
            tensor =
                    Tensor.ofBytes(
                            flat.stream().map(AgreementTest::bytes).collect(Collectors.toList()));
        }
        return tensor.reshape(shape.stream().mapToLong(size -> size).toArray());
    }

    private static byte[] bytes(Object string) {
        return string instanceof Map
                ? Base64.getDecoder().decode((String) ((Map<?, ?>) string).get("b64"))
                : Utf8.encode((String) string);
    }

    private static Object nested(Tensor tensor) {
        if (tensor.rank() > 0) {
            List<Object> rows = new ArrayList<>();
            for (long i = 0; i < tensor.shape()[0]; i++) {
                rows.add(nested(tensor.row(i)));
            }
            return rows;
        }
        if (tensor.dtype() == DType.STRING) {
            return tensor.getBytes();
        }
        return tensor.dtype() == DType.BOOL ? (Object) tensor.getBoolean() : tensor.getDouble();
    }

    private static void checkPrediction(Model model, Map<?, ?> one) {
        String[] texts =
                ((Map<?, ?>) one.get("row"))
                        .values().stream().map(String.class::cast).toArray(String[]::new);
        Prediction got =
                texts.length == 1 ? model.predict(texts[0]) : model.predict(texts[0], texts[1]);
        assertAgrees(one.get("expect"), fields(got, texts[texts.length - 1]), texts[0]);
    }

    /** As the references give a prediction, with offsets in code points. */
    private static Map<String, Object> fields(Prediction p, String text) {
        switch (p.task()) {
            case CLASSIFY:
                return map("label", p.label(), "score", p.score(), "scores", p.scores());
            case REGRESS:
                return map("value", p.value());
            case TAG:
                return map(
                        "entities",
                        each(
                                p.entities(),
                                e ->
                                        span(
                                                text, e.start(), e.end(), "label", e.label(),
                                                "score", e.score())));
            case ANSWER:
                Answer a = p.answer().get();
                return span(text, a.start(), a.end(), "answer", a.text(), "score", a.score());
            case FILL:
                return map(
                        "candidates",
                        each(
                                p.masks().get(0).candidates(),
                                c -> map("token", c.token(), "score", c.score())));
            default:
                return map("embedding", nested(Tensor.of(p.embedding())));
        }
    }

    private static Map<String, Object> span(String text, int start, int end, Object... more) {
        Map<String, Object> fields = map(more);
        fields.put("start", text.codePointCount(0, start));
        fields.put("end", text.codePointCount(0, end));
        return fields;
    }

    private static Map<String, Object> map(Object... entries) {
        Map<String, Object> map = new HashMap<>();
        for (int i = 0; i < entries.length; i += 2) {
            map.put((String) entries[i], entries[i + 1]);
        }
        return map;
    }

    private static <T> List<Object> each(List<T> items, Function<T, Object> convert) {
        return items.stream().map(convert).collect(Collectors.toList());
    }

    private static void assertAgrees(Object want, Object got, String where) {
        if (got instanceof byte[]) {
            assertArrayEquals(bytes(want), (byte[]) got, where);
        } else if (want instanceof Map) {
            ((Map<?, ?>) want)
                    .forEach(
                            (key, item) ->
                                    assertAgrees(
                                            item, ((Map<?, ?>) got).get(key), where + "." + key));
        } else if (want instanceof List) {
            List<?> items = (List<?>) want;
            assertEquals(items.size(), ((List<?>) got).size(), where);
            for (int i = 0; i < items.size(); i++) {
                assertAgrees(items.get(i), ((List<?>) got).get(i), where + "[" + i + "]");
            }
        } else if (want instanceof Number) {
            double number = ((Number) want).doubleValue();
            double slack = Double.isFinite(number) ? TOLERANCE * (1 + Math.abs(number)) : 0;
            assertEquals(number, ((Number) got).doubleValue(), slack, where);
        } else {
            assertEquals(want, got, where);
        }
    }
}
