package io.thaw;

import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;

/** The parts of inspect's JSON that a model gives as Java values. */
final class Description {
    private final Map<?, ?> fields;

    Description(String json) {
        fields = (Map<?, ?>) Json.parse(json);
        fields.remove("tensors");
    }

    Optional<Task> task() {
        return Optional.ofNullable((String) fields.get("task"))
                .map(name -> Task.valueOf(name.toUpperCase(Locale.ROOT)));
    }

    List<String> strings(String field) {
        List<?> items = (List<?>) fields.get(field);
        return Collections.unmodifiableList(
                items.stream().map(String.class::cast).collect(Collectors.toList()));
    }

    Map<String, TensorSpec> specs(String field) {
        Map<String, TensorSpec> specs = new LinkedHashMap<>();
        ((Map<?, ?>) fields.get(field))
                .forEach((name, port) -> specs.put((String) name, spec((Map<?, ?>) port)));
        return Collections.unmodifiableMap(specs);
    }

    private static TensorSpec spec(Map<?, ?> port) {
        List<?> sizes = (List<?>) port.get("shape");
        long[] shape =
                sizes == null
                        ? null
                        : sizes.stream()
                                .mapToLong(size -> size == null ? -1 : ((Number) size).longValue())
                                .toArray();
        return new TensorSpec(DType.ofLabel((String) port.get("dtype")), shape);
    }
}
