// Products of 16-bit floats, as each chip rounds them. docs/sim.md names the sources.

template <int N> using ws_sim_floats = ws_sim_vector<float, N>;
template <int N> using ws_sim_ints = ws_sim_vector<int, N>;

constexpr bool ws_sim_is_gfx90a = ws_sim_chip_starts("gfx90a"), ws_sim_is_gfx11 = ws_sim_chip_starts("gfx11");

// Builtins take bf16 as `short` or as `__bf16`.
template <class Element>
constexpr float ws_sim_least_normal = __is_same(Element, _Float16) ? 0x1p-14f : 0x1p-126f;

template <int N> static inline ws_sim_floats<N> ws_sim_zero_below(ws_sim_floats<N> x, float least)
{
    const auto small = __builtin_elementwise_abs(x) < least;
    return __builtin_bit_cast(ws_sim_floats<N>,
                              __builtin_bit_cast(ws_sim_ints<N>, x) & ~(small & 0x7fffffff));
}

// What dot2 and the matrix unit read for a factor. gfx90a flushes every subnormal, and gfx11 those of bf16.
template <int N, class Element> static inline ws_sim_floats<N> ws_sim_factor(ws_sim_vector<Element, N> packed)
{
    constexpr bool f16 = __is_same(Element, _Float16);
    ws_sim_floats<N> x;
    if constexpr (f16) {
        x = __builtin_convertvector(packed, ws_sim_floats<N>);
    } else {
        const auto bits = __builtin_bit_cast(ws_sim_vector<unsigned short, N>, packed);
        x = __builtin_bit_cast(ws_sim_floats<N>, __builtin_convertvector(bits, ws_sim_ints<N>) << 16);
    }
    return ws_sim_is_gfx90a || (ws_sim_is_gfx11 && !f16)
               ? ws_sim_zero_below<N>(x, ws_sim_least_normal<Element>)
               : x;
}

// What they read and write for a sum.
template <int N> static inline ws_sim_floats<N> ws_sim_sum(ws_sim_floats<N> x)
{
    return ws_sim_is_gfx90a || ws_sim_is_gfx11 ? ws_sim_zero_below<N>(x, 0x1p-126f) : x;
}

// Twice the power of two that a factor's exponent field stands for, or 0 for a zero.
template <int N> static inline ws_sim_floats<N> ws_sim_power(ws_sim_floats<N> x, float least_normal)
{
    const ws_sim_ints<N> exponent = __builtin_bit_cast(ws_sim_ints<N>, x) & 0x7f800000;
    const auto floored =
        __builtin_elementwise_max(exponent, (ws_sim_ints<N>)__builtin_bit_cast(int, least_normal));
    return 2 * __builtin_bit_cast(ws_sim_floats<N>, floored & (x != 0));
}

// gfx11's sum of c and two products. The terms are cut to whole units of 2^-26 of the largest of c's power of
// two and the products of their factors' `ws_sim_power`s. A term whose sign is not c's is negated by flipping
// its bits, which costs one unit more. So every term errs against c, and a long sum drifts towards zero.
template <int N>
__attribute__((always_inline)) static inline ws_sim_floats<N>
ws_sim_gfx11_sum(ws_sim_floats<N> c, ws_sim_floats<N> p0, ws_sim_floats<N> p1, ws_sim_floats<N> power0,
                 ws_sim_floats<N> power1)
{
    using floats = ws_sim_floats<N>;
    using ints = ws_sim_ints<N>;
    using words = ws_sim_vector<unsigned, N>;
    constexpr unsigned ONE = 127 << 23, UNITS = 26 << 23, LEAST = UNITS + (1 << 23), INFINITE = 255 << 23;
    const words sign = __builtin_bit_cast(words, c) & 0x80000000;
    const words largest = __builtin_elementwise_max(
        __builtin_bit_cast(words, c) & INFINITE,
        __builtin_elementwise_max(__builtin_bit_cast(words, power0), __builtin_bit_cast(words, power1)));
    const floats unit = __builtin_bit_cast(floats, (largest - UNITS) | sign);
    const floats per_unit = __builtin_bit_cast(floats, (2 * ONE + UNITS - largest) | sign);
    const auto in_units = [&](floats term) {
        const floats scaled = term * per_unit;
        return __builtin_convertvector(scaled, ints) + (__builtin_bit_cast(ints, scaled) >> 31);
    };
    const ints total = __builtin_convertvector(c * per_unit, ints) + in_units(p0) + in_units(p1);
    // Infinities, NaNs and sums below 2^-100 get plain arithmetic. No result is -0.
    const auto ordinary = largest - LEAST < INFINITE - LEAST;
    return (ordinary ? __builtin_convertvector(total, floats) * unit : p0 + p1 + c) + 0.0f;
}

template <class Element>
WS_SIM_OPERATION float ws_sim_dot2(ws_sim_vector<Element, 2> packed_a, ws_sim_vector<Element, 2> packed_b,
                                   float c, bool clamp)
{
    const ws_sim_floats<4> both =
        ws_sim_factor<4, Element>(__builtin_shufflevector(packed_a, packed_b, 0, 1, 2, 3));
    const ws_sim_floats<4> products = both * both.zwxy;
    ws_sim_floats<4> sum = ws_sim_sum<4>(c);
    if constexpr (ws_sim_is_gfx11) {
        const ws_sim_floats<4> each = ws_sim_power<4>(both, ws_sim_least_normal<Element>),
                               powers = each * each.zwxy;
        sum = ws_sim_gfx11_sum<4>(sum, products, products.yxwz, powers, powers.yxwz);
    } else {
        sum += products + products.yxwz;
    }
    const float result = ws_sim_sum<4>(sum).x;
    return clamp ? __builtin_amdgcn_fmed3f(result, 0, 1) : result;
}

#define __builtin_amdgcn_fdot2 ws_sim_dot2<_Float16>
#define __builtin_amdgcn_fdot2_f32_bf16 ws_sim_dot2<short>

// A host without f16 arithmetic would round a fused multiply-add twice. Here the first rounding, to f32, goes
// to the odd neighbour, which leaves the second as if it were the only one.
template <int N>
static inline ws_sim_vector<_Float16, N>
ws_sim_fma(ws_sim_vector<_Float16, N> a, ws_sim_vector<_Float16, N> b, ws_sim_vector<_Float16, N> c)
{
    using floats = ws_sim_floats<N>;
    using ints = ws_sim_ints<N>;
    const floats product = __builtin_convertvector(a, floats) * __builtin_convertvector(b, floats);
    const floats addend = __builtin_convertvector(c, floats), sum = product + addend, added = sum - product;
    const floats lost = (product - (sum - added)) + (addend - added);
    const ints bits = __builtin_bit_cast(ints, sum), inexact = __builtin_elementwise_abs(lost) > 0;
    const ints odd = (bits + ((bits ^ __builtin_bit_cast(ints, lost)) >> 31)) | 1;
    return __builtin_convertvector(__builtin_bit_cast(floats, inexact ? odd : bits),
                                   ws_sim_vector<_Float16, N>);
}

static inline _Float16 ws_sim_fma(_Float16 a, _Float16 b, _Float16 c)
{
    return ws_sim_fma<2>(ws_sim_half2(a), ws_sim_half2(b), ws_sim_half2(c)).x;
}

template <class T> __attribute__((always_inline)) static inline T ws_sim_fma(T a, T b, T c)
{
    return __builtin_elementwise_fma(a, b, c);
}

#define __builtin_elementwise_fma ws_sim_fma
#define __builtin_fmaf16(a, b, c) ws_sim_fma((_Float16)(a), (_Float16)(b), (_Float16)(c))
