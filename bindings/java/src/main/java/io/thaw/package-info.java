/**
 * Runs and fine-tunes BERT-class models inside the JVM, from the files people have. Start at {@link
 * io.thaw.Model}.
 *
 * <p>No argument may be null unless its method says so. The first use loads a native library from
 * the jar, and throws {@link java.lang.UnsatisfiedLinkError} with the reason if it cannot.
 */
package io.thaw;
