/* Trying a property on one random case for each seed. THAW_SEEDS=FIRST-LAST chooses other seeds,
 * and THAW_SEEDS=N just one. A seed gives the same case in every run of one build. */
#ifndef THAW_TESTS_SEEDS_H
#define THAW_TESTS_SEEDS_H

#include "support/support.h"

/* By default the seeds are 1 to `usual`. Returns how many were tried. */
size_t for_each_seed(size_t usual, void (*property)(void));

/* Lists a test that calls for_each_seed(), so that a failure prints its seed. */
#define property_test(name) cmocka_unit_test_teardown(name, name_failed_seed)
int name_failed_seed(void **state);

/* The random choices of the case in hand. */
int below(int bound);
int between(int least, int most);
bool one_in(int times);
float any_float(void); /* From -1 to 1. */

#define ONE_OF(type, ...) (((type[]){__VA_ARGS__})[below((int)COUNT_OF(((type[]){__VA_ARGS__})))])

/* The numbers below `count`, in any order. */
void any_order(int64_t *order, int count);

#endif
