/* Stands in for the compiler's header, so that the AVX-512 set's own source runs on any processor.
 * SIMDe gives each intrinsic its meaning in plain C, except that a multiply-add rounds twice. */
#define SIMDE_ENABLE_NATIVE_ALIASES
#define SIMDE_NO_INLINE /* Inlined into every unrolled loop, it takes minutes to compile. */
#include <simde/x86/avx512.h>
