package io.thaw;

import java.nio.charset.Charset;

/**
 * How to read a file of examples. A column is a header, a JSON key, a feature, an array, or a CoNLL
 * column's number from 1; by default the usual names are looked for. Each method changes this
 * object and returns it.
 */
public final class ExamplesOptions {
    // Read by C.
    private byte[] textColumn;
    private byte[] pairColumn;
    private byte[] labelColumn;
    private byte[] encoding;
    private int limit;

    /** Starts with nothing set. */
    public ExamplesOptions() {}

    ExamplesOptions(ExamplesOptions other) {
        textColumn = other.textColumn;
        pairColumn = other.pairColumn;
        labelColumn = other.labelColumn;
        encoding = other.encoding;
        limit = other.limit;
    }

    /** Names the column of texts, words or inputs. */
    public ExamplesOptions textColumn(String name) {
        this.textColumn = Utf8.name(name, "textColumn");
        return this;
    }

    /** Names the column of each pair's second text. */
    public ExamplesOptions pairColumn(String name) {
        this.pairColumn = Utf8.name(name, "pairColumn");
        return this;
    }

    /** Names the column of labels, tags or targets. */
    public ExamplesOptions labelColumn(String name) {
        this.labelColumn = Utf8.name(name, "labelColumn");
        return this;
    }

    /** Sets the encoding of a text file; by default UTF-8. */
    public ExamplesOptions encoding(Charset encoding) {
        this.encoding = Utf8.name(encoding.name(), "encoding");
        return this;
    }

    /** Sets how many examples to read at most. */
    public ExamplesOptions limit(int examples) {
        this.limit = Codes.positive(examples, "limit");
        return this;
    }
}
