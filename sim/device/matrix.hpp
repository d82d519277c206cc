// The 16x16 matrix instructions. In all of them lane l holds part of row l % 16 of A and of column l % 16 of
// B and C. Each group of 16 lanes holds the same values of k in A as in B, so their order does not matter.
// Operands are widened to f32, which holds every product, and every sum of 8-bit products, exactly.

using ws_sim_eight = ws_sim_floats<8>;

// A wave's operands. A column of A or of the sums has its rows in the order in which the lanes hold the sums.
template <int K> struct ws_sim_matrices {
    ws_sim_eight a[K][2], sums[16][2];
    float b[16][K];
};

template <int K> static inline void ws_sim_multiply(ws_sim_matrices<K> &m)
{
    for (int first = 0; first < 16; first += 4) {
        ws_sim_eight sums[8] = {};
        for (int k = 0; k < K; k++)
            ws_sim_unrolled<8>([&](int i) {
                sums[i] =
                    __builtin_elementwise_fma(m.a[k][i % 2], (ws_sim_eight)m.b[first + i / 2][k], sums[i]);
            });
        ws_sim_unrolled<8>([&](int i) { m.sums[first + i / 2][i % 2] += sums[i]; });
    }
}

// gfx11 takes k two at a time, each pair as its dot2 would.
static inline void ws_sim_multiply_as_gfx11(ws_sim_matrices<16> &m, float least_normal)
{
    ws_sim_eight b_powers[16][2];
    for (int i = 0; i < 32; i++) {
        ws_sim_eight values;
        __builtin_memcpy(&values, &m.b[i / 2][i % 2 * 8], sizeof values);
        b_powers[i / 2][i % 2] = ws_sim_power<8>(values, least_normal);
    }
    for (int step = 0; step < 16; step++) {
        const int half = step % 2, k = step - half;
        const ws_sim_eight a0 = m.a[k][half], a1 = m.a[k + 1][half];
        const ws_sim_eight power0 = ws_sim_power<8>(a0, least_normal),
                           power1 = ws_sim_power<8>(a1, least_normal);
        for (int column = 0; column < 16; column++) {
            const float *b = &m.b[column][k], *powers = (const float *)b_powers[column] + k;
            m.sums[column][half] = ws_sim_gfx11_sum<8>(m.sums[column][half], a0 * b[0], a1 * b[1],
                                                       power0 * powers[0], power1 * powers[1]);
        }
    }
}

template <int N> static inline bool ws_sim_same_bits(ws_sim_floats<N> a, ws_sim_floats<N> b)
{
    return !__builtin_reduce_or(__builtin_bit_cast(ws_sim_ints<N>, a) ^
                                __builtin_bit_cast(ws_sim_ints<N>, b));
}

// A lane's `Rows` values of A times B plus C. They are neighbouring rows, except on gfx11, where they are
// every second row and both groups of lanes hold all of k. The first lane to resume multiplies for the whole
// wave.
template <int Rows, int N, class Multiply>
static inline ws_sim_floats<Rows> ws_sim_product(ws_sim_floats<N> a, ws_sim_floats<N> b,
                                                 ws_sim_floats<Rows> c, const char *what, Multiply multiply)
{
    constexpr bool gfx11 = Rows == 8 && N == 16;
    constexpr int wave = 256 / Rows, K = gfx11 ? 16 : wave / 16 * N;
    struct shared {
        ws_sim_matrices<K> matrices;
        ws_sim_floats<N> repeated_a[gfx11 ? 16 : 1], repeated_b[gfx11 ? 16 : 1];
        bool multiplied;
    };
    static_assert(sizeof(shared) <= WS_SIM_EXCHANGE_BYTES);

    const ws_sim_lane *self = ws_sim_self();
    if (self->block->wave_size != wave) ws_sim_fault("a matrix instruction of the other wave size");
    shared &all = *(shared *)self->block->exchange;
    const unsigned line = self->index % 16, group = self->index / 16;
    if (gfx11 && group == 1) {
        all.repeated_a[line] = a;
        all.repeated_b[line] = b;
    } else {
        float *column = (float *)all.matrices.a[group * N] + (gfx11 ? line % 2 * 8 + line / 2 : line);
        ws_sim_unrolled<N>([&](int k) { column[16 * k] = a[k]; });
        __builtin_memcpy(&all.matrices.b[line][group * N], &b, sizeof b);
    }
    ws_sim_floats<Rows> &sums = ((ws_sim_floats<Rows> *)all.matrices.sums[line])[group];
    sums = c;
    all.multiplied = false;
    ws_sim_suspend(self->block, WS_SIM_AT_WAVE, what);

    if (gfx11 && group == 0 &&
        !(ws_sim_same_bits<N>(a, all.repeated_a[line]) && ws_sim_same_bits<N>(b, all.repeated_b[line])))
        ws_sim_fault("gfx11's WMMA needs lanes 16-31 to repeat the A and B of lanes 0-15");
    if (!all.multiplied) multiply(all.matrices);
    all.multiplied = true;
    return sums;
}

template <int Rows, int N>
static inline ws_sim_floats<Rows> ws_sim_product(ws_sim_floats<N> a, ws_sim_floats<N> b,
                                                 ws_sim_floats<Rows> c, const char *what)
{
    return ws_sim_product<Rows, N>(a, b, c, what, [](auto &matrices) { ws_sim_multiply(matrices); });
}

WS_SIM_OPERATION ws_sim_floats<4> __builtin_amdgcn_mfma_f32_16x16x4f32(float a, float b, ws_sim_floats<4> c,
                                                                       int, int, int)
{
    return ws_sim_product<4, 1>(a, b, c, "an f32 matrix product");
}

template <class Element, int N, int Rows>
WS_SIM_OPERATION ws_sim_floats<Rows> ws_sim_matrix_16(ws_sim_vector<Element, N> a,
                                                      ws_sim_vector<Element, N> b, ws_sim_floats<Rows> c,
                                                      int = 0, int = 0, int = 0)
{
    const auto multiply = [](auto &matrices) {
        if constexpr (Rows == 8 && N == 16)
            ws_sim_multiply_as_gfx11(matrices, ws_sim_least_normal<Element>);
        else
            ws_sim_multiply(matrices);
    };
    return ws_sim_sum<Rows>(ws_sim_product<Rows, N>(
        ws_sim_factor<N>(a), ws_sim_factor<N>(b), ws_sim_sum<Rows>(c), "a 16-bit matrix product", multiply));
}

template <class Packed, int Rows>
WS_SIM_OPERATION ws_sim_floats<Rows> ws_sim_matrix_fp8(Packed a, Packed b, ws_sim_floats<Rows> c, int = 0,
                                                       int = 0, int = 0)
{
    const auto widen = [](Packed codes) { return ws_sim_from_fp8<8>(ws_sim_widen_bytes<8>(codes, false)); };
    return ws_sim_product<Rows, 8>(widen(a), widen(b), c, "an fp8 matrix product");
}

template <class Packed, int Rows>
WS_SIM_OPERATION ws_sim_ints<Rows> ws_sim_matrix_iu8(bool a_signed, Packed a, bool b_signed, Packed b,
                                                     ws_sim_ints<Rows> c, bool clamp)
{
    constexpr int N = sizeof(Packed);
    const auto widen = [](Packed bytes, bool is_signed) {
        return __builtin_convertvector(ws_sim_widen_bytes<N>(bytes, is_signed), ws_sim_floats<N>);
    };
    const auto product =
        ws_sim_product<Rows, N>(widen(a, a_signed), widen(b, b_signed), 0, "an i8 matrix product");
    const auto sums = __builtin_convertvector(product, ws_sim_ints<Rows>);
    return clamp ? __builtin_elementwise_add_sat(c, sums) : c + sums;
}

template <class Packed>
static inline ws_sim_ints<4> ws_sim_matrix_i8(Packed a, Packed b, ws_sim_ints<4> c, int, int, int)
{
    return ws_sim_matrix_iu8<Packed, 4>(true, a, true, b, c, false);
}

#define __builtin_amdgcn_mfma_f32_16x16x16f16 ws_sim_matrix_16<_Float16, 4, 4>
#define __builtin_amdgcn_mfma_f32_16x16x8bf16 ws_sim_matrix_16<short, 2, 4>
#define __builtin_amdgcn_mfma_f32_16x16x16bf16_1k ws_sim_matrix_16<short, 4, 4>
#define __builtin_amdgcn_mfma_f32_16x16x32_fp8_fp8 ws_sim_matrix_fp8<long, 4>
#define __builtin_amdgcn_mfma_i32_16x16x16i8 ws_sim_matrix_i8<int>
#define __builtin_amdgcn_mfma_i32_16x16x32_i8 ws_sim_matrix_i8<long>
#define __builtin_amdgcn_mfma_f32_16x16x32_f16 ws_sim_matrix_16<_Float16, 8, 4>
#define __builtin_amdgcn_mfma_f32_16x16x32_bf16 ws_sim_matrix_16<__bf16, 8, 4>
#define __builtin_amdgcn_mfma_i32_16x16x64_i8 ws_sim_matrix_i8<ws_sim_ints<4>>

#define __builtin_amdgcn_wmma_f32_16x16x16_f16_w32 ws_sim_matrix_16<_Float16, 16, 8>
#define __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32 ws_sim_matrix_16<short, 16, 8>
#define __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32 ws_sim_matrix_iu8<ws_sim_ints<4>, 8>

#define __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12 ws_sim_matrix_16<_Float16, 8, 8>
#define __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32_gfx12 ws_sim_matrix_16<short, 8, 8>
#define __builtin_amdgcn_wmma_f32_16x16x16_fp8_fp8_w32_gfx12 ws_sim_matrix_fp8<ws_sim_ints<2>, 8>
#define __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32_gfx12 ws_sim_matrix_iu8<ws_sim_ints<2>, 8>
