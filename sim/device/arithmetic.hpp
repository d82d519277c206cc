// Instructions that stay within one lane.

using ws_sim_half2 = ws_sim_vector<_Float16, 2>;

static inline unsigned __builtin_amdgcn_alignbit(unsigned high, unsigned low, unsigned shift)
{
    return (unsigned)(((unsigned long)high << 32 | low) >> (shift & 31));
}

static inline unsigned __builtin_amdgcn_alignbyte(unsigned high, unsigned low, unsigned shift)
{
    return __builtin_amdgcn_alignbit(high, low, 8 * shift);
}

// Selectors 0-7 pick a byte, 8-11 spread the sign of a 16-bit half, 12 gives 0 and the rest give 0xff.
WS_SIM_OPERATION unsigned __builtin_amdgcn_perm(unsigned high, unsigned low, unsigned selectors)
{
    const auto halves = __builtin_bit_cast(ws_sim_vector<short, 4>, (unsigned long)high << 32 | low);
    const auto signs = __builtin_convertvector(halves >> 15, ws_sim_vector<char, 4>);
    const unsigned choices[4] = {low, high, __builtin_bit_cast(unsigned, signs), 0xff00};
    const auto pick = [&](int shift) {
        const unsigned selector = selectors >> shift & 0xff;
        return (unsigned)((const unsigned char *)choices)[selector < 13 ? selector : 13] << shift;
    };
    return pick(0) | pick(8) | pick(16) | pick(24);
}

static inline int ws_sim_add(int a, int b, bool clamp)
{
    return clamp ? __builtin_elementwise_add_sat(a, b) : (int)((unsigned)a + b);
}

template <int N, class Packed>
static inline ws_sim_vector<int, N> ws_sim_widen_bytes(Packed packed, bool is_signed)
{
    const auto bytes = __builtin_bit_cast(ws_sim_vector<signed char, N>, packed);
    return __builtin_convertvector(bytes, ws_sim_vector<int, N>) & (is_signed ? -1 : 0xff);
}

static inline int __builtin_amdgcn_sudot4(bool a_signed, int a, bool b_signed, int b, int c, bool clamp)
{
    const auto products = ws_sim_widen_bytes<4>(a, a_signed) * ws_sim_widen_bytes<4>(b, b_signed);
    return ws_sim_add(__builtin_reduce_add(products), c, clamp);
}

static inline int __builtin_amdgcn_sdot4(int a, int b, int c, bool clamp)
{
    return __builtin_amdgcn_sudot4(true, a, true, b, c, clamp);
}

static inline unsigned __builtin_amdgcn_udot4(unsigned a, unsigned b, unsigned c, bool clamp)
{
    const unsigned sum = __builtin_amdgcn_sudot4(false, a, false, b, 0, false);
    return clamp ? __builtin_elementwise_add_sat(sum, c) : sum + c;
}

// With a NaN among the three, the instruction gives the least of the others.
static inline float __builtin_amdgcn_fmed3f(float a, float b, float c)
{
    const float low = __builtin_fminf(a, b);
    if (a != a || b != b || c != c) return __builtin_fminf(low, c);
    return __builtin_fmaxf(low, __builtin_fminf(__builtin_fmaxf(a, b), c));
}

// The transcendental unit takes and gives no subnormals.
static inline float ws_sim_flush(float x)
{
    return __builtin_fabsf(x) < 0x1p-126f ? __builtin_copysignf(0, x) : x;
}

static inline float __builtin_amdgcn_rcpf(float x)
{
    return ws_sim_flush(1 / ws_sim_flush(x));
}

static inline float __builtin_amdgcn_exp2f(float x)
{
    return ws_sim_flush(__builtin_exp2f(x));
}

static inline _Float16 ws_sim_half_toward_zero(float x)
{
    const _Float16 nearest = (_Float16)x;
    const bool too_far = __builtin_fabsf((float)nearest) > __builtin_fabsf(x);
    return __builtin_bit_cast(_Float16, (short)(__builtin_bit_cast(short, nearest) - too_far));
}

WS_SIM_OPERATION ws_sim_half2 __builtin_amdgcn_cvt_pkrtz(float a, float b)
{
    return {ws_sim_half_toward_zero(a), ws_sim_half_toward_zero(b)};
}

// E4M3 in the chip's own encoding: FNUZ has a bias of 8 and NaN in place of -0, OCP a bias of 7.
template <int N> static inline ws_sim_vector<float, N> ws_sim_from_fp8(ws_sim_vector<int, N> codes)
{
    using floats = ws_sim_vector<float, N>;
    using ints = ws_sim_vector<int, N>;
    constexpr bool fnuz = ws_sim_chip_starts("gfx94");
    const int bias = fnuz ? 8 : 7;
    const ints size = codes & 0x7f;
    const floats subnormal = __builtin_convertvector(size, floats) / (float)(4 << bias);
    const ints bits = size < 8 ? __builtin_bit_cast(ints, subnormal) : (size << 20) + ((127 - bias) << 23);
    const ints nan = fnuz ? (codes & 0xff) == 0x80 : size == 0x7f;
    return __builtin_bit_cast(floats, nan ? (ints)0x7fc00000 : bits | (codes >> 7) << 31);
}

WS_SIM_OPERATION ws_sim_vector<float, 2> __builtin_amdgcn_cvt_pk_f32_fp8(int packed, bool high)
{
    const int pair = high ? packed >> 16 : packed;
    return ws_sim_from_fp8<2>(ws_sim_vector<int, 2>{pair, pair >> 8});
}

static inline float __builtin_amdgcn_cvt_f32_fp8(int packed, int byte)
{
    return __builtin_amdgcn_cvt_pk_f32_fp8(packed >> 8 * byte, false).x;
}

// clang rounds to __bf16 through this call, which libgcc lacks before version 13.
extern "C" __bf16 __truncsfbf2(float x)
{
    const unsigned bits = __builtin_bit_cast(unsigned, x);
    const unsigned rounded = x != x ? bits | 0x400000 : bits + 0x7fff + (bits >> 16 & 1);
    return __builtin_bit_cast(__bf16, (unsigned short)(rounded >> 16));
}
