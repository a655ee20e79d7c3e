package io.thaw;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Reads the JSON that the library writes, and so checks nothing. The JDK has no reader, and the jar
 * has no dependencies. Values are Map, List, String, Long, Double, Boolean or null.
 */
final class Json {
    private final String text;
    private int at;

    private Json(String text) {
        this.text = text;
    }

    static Object parse(String text) {
        return new Json(text).value();
    }

    private Object value() {
        if (take('{')) {
            Map<Object, Object> object = new LinkedHashMap<>();
            while (!take('}')) {
                Object key = value();
                take(':');
                object.put(key, value());
                take(',');
            }
            return object;
        }
        if (take('[')) {
            List<Object> array = new ArrayList<>();
            while (!take(']')) {
                array.add(value());
                take(',');
            }
            return array;
        }
        return take('"') ? string() : word();
    }

    private boolean take(char wanted) {
        while (text.charAt(at) <= ' ') {
            at++;
        }
        boolean found = text.charAt(at) == wanted;
        at += found ? 1 : 0;
        return found;
    }

    private String string() {
        StringBuilder string = new StringBuilder();
        for (char c = text.charAt(at++); c != '"'; c = text.charAt(at++)) {
            string.append(c == '\\' ? escape() : c);
        }
        return string.toString();
    }

    private char escape() {
        char c = text.charAt(at++);
        if (c == 'u') {
            at += 4;
            return (char) Integer.parseInt(text.substring(at - 4, at), 16);
        }
        int control = "bfnrt".indexOf(c);
        return control < 0 ? c : "\b\f\n\r\t".charAt(control);
    }

    private Object word() {
        int start = at;
        while (at < text.length() && ",]} \n".indexOf(text.charAt(at)) < 0) {
            at++;
        }
        String word = text.substring(start, at);
        if (word.equals("true") || word.equals("false")) {
            return Boolean.valueOf(word);
        }
        if (word.matches("-?[0-9]{1,18}")) {
            return Long.valueOf(word);
        }
        return word.equals("null") ? null : Double.valueOf(word);
    }
}
