package io.thaw;

/** Turns offsets into a text's UTF-8 into offsets into its string. Cheapest in rising order. */
final class Offsets {
    private final byte[] utf8;
    private int bytes;
    private int chars;

    Offsets(byte[] utf8) {
        this.utf8 = utf8;
    }

    int toChars(int offset) {
        while (bytes < offset) {
            chars += charsStartedBy(utf8[bytes++]);
        }
        while (bytes > offset) {
            chars -= charsStartedBy(utf8[--bytes]);
        }
        return chars;
    }

    private static int charsStartedBy(byte b) {
        if ((b & 0xC0) == 0x80) {
            return 0;
        }
        return (b & 0xF8) == 0xF0 ? 2 : 1;
    }
}
