/* Stands in for the compiler's header, so that the x86 sets' own source runs on any processor.
 * SIMDe gives each intrinsic its meaning in plain C, except that a multiply-add rounds twice. */
#define SIMDE_ENABLE_NATIVE_ALIASES
#define SIMDE_NO_INLINE /* Inlined into every unrolled loop, it takes minutes to compile. */
#include <simde/x86/avx512.h>

#define SIMD_IS_EMULATED

/* SIMDe 0.7.4 gives this name the wrong arguments. */
#undef _mm512_madd_epi16
#define _mm512_madd_epi16 simde_mm512_madd_epi16

/* AVX-VNNI is another encoding of the same instructions. */
#define _mm256_dpbusd_avx_epi32 simde_mm256_dpbusd_epi32
#define _mm256_dpwssd_avx_epi32 simde_mm256_dpwssd_epi32

/* The real ones are linked too. */
#define kernel_set_avx512 emulated_set_avx512
#define kernel_set_avx512_vnni emulated_set_avx512_vnni
#define kernel_set_avx512_bf16 emulated_set_avx512_bf16
#define avx512_bf16 emulated_avx512_bf16
#define avx512_fixed16 emulated_avx512_fixed16
#define avx512_fixed16_vnni emulated_avx512_fixed16_vnni
#define avx512_int8 emulated_avx512_int8
#define avx512_int8_vnni emulated_avx512_int8_vnni
#define avx2_fixed16_vnni emulated_avx2_fixed16_vnni
#define avx2_int8_vnni emulated_avx2_int8_vnni
