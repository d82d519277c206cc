// The 16x16 matrix instructions. In all of them lane l holds part of row l % 16 of A and of column l % 16 of
// B and C. Each group of 16 lanes holds the same values of k in A as in B, so their order does not matter.
// Operands are widened to f32, which holds every product, and every sum of 8-bit products, exactly.

template <int N> using ws_sim_floats = ws_sim_vector<float, N>;
template <int N> using ws_sim_ints = ws_sim_vector<int, N>;

template <int N> static inline bool ws_sim_same_bits(ws_sim_floats<N> a, ws_sim_floats<N> b)
{
    return !__builtin_reduce_or(__builtin_bit_cast(ws_sim_ints<N>, a) ^
                                __builtin_bit_cast(ws_sim_ints<N>, b));
}

// A lane's `Rows` values of A times B. They are neighbouring rows, except on gfx11, where they are every
// second row and both groups of lanes hold all of k.
template <int Rows, int N>
static inline ws_sim_floats<Rows> ws_sim_product(ws_sim_floats<N> a, ws_sim_floats<N> b, const char *what)
{
    constexpr bool gfx11 = Rows == 8 && N == 16;
    constexpr int wave = 256 / Rows, groups = gfx11 ? 1 : wave / 16;
    struct operands {
        ws_sim_floats<N> a[wave], b[wave];
        ws_sim_floats<Rows> columns[wave / 16 * N][wave / 16]; // of A, by k and by the group that needs them
    };
    static_assert(sizeof(operands) <= WS_SIM_EXCHANGE_BYTES);

    const ws_sim_lane *self = ws_sim_self();
    if (self->block->wave_size != wave) ws_sim_fault("a matrix instruction of the other wave size");
    operands &all = *(operands *)self->block->exchange;
    const unsigned lane = self->index, line = lane % 16, group = lane / 16;
    float *transposed = (float *)all.columns[group * N] + (gfx11 ? line % 2 * 8 + line / 2 : line);
#pragma unroll N
    for (int k = 0; k < N; k++) transposed[16 * k] = a[k];
    if (gfx11) all.a[lane] = a;
    all.b[lane] = b;
    ws_sim_suspend(self->block, WS_SIM_AT_WAVE, what);

    if (gfx11 && !(ws_sim_same_bits<N>(a, all.a[line]) && ws_sim_same_bits<N>(b, all.b[line])))
        ws_sim_fault("gfx11's WMMA needs lanes 16-31 to repeat the A and B of lanes 0-15");
    ws_sim_floats<Rows> even = 0, odd = 0;
    for (int g = 0; g < groups; g++) {
        const float *column = (const float *)&all.b[16 * g + line];
#pragma unroll N / 2
        for (int k = 0; k < N; k += 2) {
            even += all.columns[g * N + k][group] * column[k];
            odd += all.columns[g * N + k + 1][group] * column[k + 1];
        }
    }
    return even + odd;
}

template <int N> static inline ws_sim_floats<N> ws_sim_operand(ws_sim_vector<_Float16, N> halves)
{
    return __builtin_convertvector(halves, ws_sim_floats<N>);
}

template <int N> static inline ws_sim_floats<N> ws_sim_operand(ws_sim_vector<short, N> bf16)
{
    return __builtin_bit_cast(ws_sim_floats<N>, __builtin_convertvector(bf16, ws_sim_ints<N>) << 16);
}

template <int N> static inline ws_sim_floats<N> ws_sim_operand(ws_sim_vector<__bf16, N> bf16)
{
    return ws_sim_operand<N>(__builtin_bit_cast(ws_sim_vector<short, N>, bf16));
}

WS_SIM_OPERATION ws_sim_floats<4> __builtin_amdgcn_mfma_f32_16x16x4f32(float a, float b, ws_sim_floats<4> c,
                                                                       int, int, int)
{
    return c + ws_sim_product<4, 2>(ws_sim_floats<2>{a, 0}, ws_sim_floats<2>{b, 0}, "an f32 matrix product");
}

template <class Element, int N, int Rows>
WS_SIM_OPERATION ws_sim_floats<Rows> ws_sim_matrix_16(ws_sim_vector<Element, N> a,
                                                      ws_sim_vector<Element, N> b, ws_sim_floats<Rows> c,
                                                      int = 0, int = 0, int = 0)
{
    return c + ws_sim_product<Rows, N>(ws_sim_operand<N>(a), ws_sim_operand<N>(b), "a 16-bit matrix product");
}

template <class Packed, int Rows>
WS_SIM_OPERATION ws_sim_floats<Rows> ws_sim_matrix_fp8(Packed a, Packed b, ws_sim_floats<Rows> c, int = 0,
                                                       int = 0, int = 0)
{
    const auto widen = [](Packed codes) { return ws_sim_from_fp8<8>(ws_sim_widen_bytes<8>(codes, false)); };
    return c + ws_sim_product<Rows, 8>(widen(a), widen(b), "an fp8 matrix product");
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
        ws_sim_product<Rows, N>(widen(a, a_signed), widen(b, b_signed), "an i8 matrix product");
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
