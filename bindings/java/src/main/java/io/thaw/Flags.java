package io.thaw;

import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The library's messages name an option as the command spells it. This says what that is here. */
final class Flags {
    private static final Pattern FLAG = Pattern.compile("(?<!\\S)--[a-z]+(?:-[a-z]+)*");
    private static final Map<String, String> METHODS = new HashMap<>();

    static {
        methodsOf("LoadOptions", "base labels pooling signature tags trace vocab");
        methodsOf("LoadOptions or CompileOptions", "maxTokens precision task");
        methodsOf(
                "CompileOptions",
                "clipNorm dropout epsilon freeze head loss optimizer seed weightDecay");
        methodsOf("FitOptions", "accumulate batchSize evalSplit resume schedule warmupSteps");
        methodsOf("ExamplesOptions", "labelColumn pairColumn textColumn");
        methodsOf("StripOptions", "keep");
        METHODS.put("--encoding", "the option encoding(), vocabEncoding() or labelsEncoding()");
        METHODS.put("--force", "the option replace(true)");
        METHODS.put("--lr", "learningRate() of CompileOptions");
        METHODS.put("--output", "outputs() of LoadOptions");
        METHODS.put("--role", "idsInput(), maskInput() or segmentsInput() of LoadOptions");
        METHODS.put("--to", "format() of SaveOptions");
    }

    private Flags() {}

    private static void methodsOf(String owner, String names) {
        for (String name : names.split(" ")) {
            String flag = "--" + name.replaceAll("[A-Z]", "-$0").toLowerCase(Locale.ROOT);
            METHODS.put(flag, name + "() of " + owner);
        }
    }

    /** It only appends, since the message may quote the caller's own text. */
    static String explain(String message) {
        Set<String> legend = new LinkedHashSet<>();
        for (Matcher flag = FLAG.matcher(message); flag.find(); ) {
            if (METHODS.containsKey(flag.group())) {
                legend.add(flag.group() + " is " + METHODS.get(flag.group()));
            }
        }
        return legend.isEmpty()
                ? message
                : message + " (In Java, " + String.join("; ", legend) + ")";
    }
}
