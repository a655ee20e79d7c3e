/* A graph is rewritten by copying what is still needed of it, node by node. Each node, once copied,
 * is offered to a list of rules; one that finds a pattern ending there builds a replacement, which
 * the later nodes then read. What a replacement leaves unread goes in the next sweep. */
#ifndef THAW_PASSES_REWRITE_H
#define THAW_PASSES_REWRITE_H

#include "ops/build.h"

/* Returns a value of the same type and elements as `v`, or NULL. A rule builds nothing until it is
 * sure, and its replacement is always simpler, so that rewriting ends. */
typedef value *(*rule)(builder *b, value *v);

/* Sweeps until no rule applies. Each list ends with NULL, and so does the list of lists. */
thaw_status rewrite(graph *g, const rule *const *lists, arena *lasting, thaw_error *err);

/* The rule lists, in the files of their names. */
extern const rule fold_rules[], layout_rules[], algebra_rules[], sink_rules[];
extern const rule gelu_rules[], layer_norm_rules[], linear_rules[], attention_rules[];
extern const rule einsum_rules[], epilogue_rules[], convolution_rules[], phase_rules[];

#endif
