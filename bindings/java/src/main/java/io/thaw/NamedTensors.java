package io.thaw;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** A map of tensors, in the form that C reads. */
final class NamedTensors {
    private final byte[][] names;
    private final Tensor[] tensors;

    NamedTensors(Map<String, Tensor> map) {
        List<Map.Entry<String, Tensor>> entries = new ArrayList<>(map.entrySet());
        names = new byte[entries.size()][];
        tensors = new Tensor[entries.size()];
        for (int i = 0; i < names.length; i++) {
            String name = entries.get(i).getKey();
            names[i] = Utf8.name(name, "a tensor's name");
            tensors[i] =
                    Objects.requireNonNull(entries.get(i).getValue(), () -> "the tensor " + name);
        }
    }
}
