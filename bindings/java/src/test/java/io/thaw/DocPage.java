package io.thaw;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashSet;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

import javax.tools.ToolProvider;

/**
 * Compiles the {@code ```java} blocks of a page under docs/, and runs them in order in a fresh JVM.
 *
 * <p>Each block is the body of a method that may throw. Its {@code import} lines serve the whole
 * page, and io.thaw and the common packages of the JDK are imported already. The blocks share their
 * working folder, which is also on the class path, and no variables but those that the test
 * declares.
 */
final class DocPage {
    private static final Pattern BLOCK = Pattern.compile("(?ms)^```java\n(.*?)^```");
    private static final Pattern IMPORT = Pattern.compile("(?m)^import .*;$");
    private static final String[] PACKAGES = {
        "io.thaw",
        "java.io",
        "java.nio",
        "java.nio.file",
        "java.util",
        "java.util.concurrent",
        "java.util.stream"
    };

    private final StringBuilder members = new StringBuilder();
    private String text;

    DocPage(String name) {
        text = Fixtures.read(Fixtures.ROOT.resolve("docs").resolve(name));
    }

    /** Puts a small file in the place of a string literal that names a real one. */
    DocPage standIn(String name, Path file) {
        assertTrue(text.contains('"' + name + '"'), "the page does not name " + name);
        text = text.replace('"' + name + '"', '"' + file.toString() + '"');
        return this;
    }

    /** Declares a static field or method that the examples take for granted. */
    DocPage given(String member) {
        members.append("static ").append(member).append('\n');
        return this;
    }

    /** Returns what the examples print. */
    String run(Path folder) throws IOException, InterruptedException {
        Path source = Files.write(folder.resolve("DocExamples.java"), Utf8.encode(source()));
        ByteArrayOutputStream errors = new ByteArrayOutputStream();
        String classPath = System.getProperty("java.class.path");
        int status =
                ToolProvider.getSystemJavaCompiler()
                        .run(
                                null,
                                errors,
                                errors,
                                "-encoding",
                                "UTF-8",
                                "-cp",
                                classPath,
                                source.toString());
        assertEquals(0, status, errors.toString());
        return new Jvm(folder, "-cp", classPath + ":.", "-Xcheck:jni", "DocExamples").output();
    }

    private String source() {
        Set<String> imports = new LinkedHashSet<>();
        for (String name : PACKAGES) {
            imports.add("import " + name + ".*;");
        }
        StringBuilder methods = new StringBuilder();
        StringBuilder calls = new StringBuilder();
        for (Matcher block = BLOCK.matcher(text); block.find(); ) {
            Matcher line = IMPORT.matcher(block.group(1));
            while (line.find()) {
                imports.add(line.group());
            }
            String name = "line" + text.substring(0, block.start()).split("\n", -1).length;
            methods.append(
                    "static void "
                            + name
                            + "() throws Exception {\n"
                            + line.replaceAll("")
                            + "}\n");
            calls.append(name + "();\n");
        }
        assertTrue(calls.length() > 0, "the page has no examples");
        return String.format(
                "%s%npublic class DocExamples {%n%s%s public static void main(String[] args) throws"
                        + " Exception {%n%s}}%n",
                String.join("\n", imports), members, methods, calls);
    }
}
