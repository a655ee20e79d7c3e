package io.thaw;

/** How gradients become updates. */
public enum Optimizer {
    /** Plain gradient descent. */
    SGD,
    /** Adam, by Keras's rule. */
    ADAM,
    /** Adam with weight decay, by PyTorch's rule. */
    ADAMW
}
