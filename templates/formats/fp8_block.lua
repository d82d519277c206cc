-- OCP E4M3, times one f32 scale per 128 x 128 block, which is a tensor of its own.
return {
  values = 1, bytes = 1, align = 1, plain = true, scaled = 128,
  planes = { { name = "scale", type = "f32", rows = 128, columns = 128 } },
  source = [[
template <class To, int LENGTH, int ALIGN> struct ws_fp8_block : ws_plain<ws_fp8, To, 16, LENGTH, ALIGN> {
    typedef ws_plain<ws_fp8, To, 16, LENGTH, ALIGN> Plain;
    float scale;

    WS_METHOD void fetch(const ws_row &row, unsigned piece, int further = 0)
    {
        Plain::fetch(row, piece, further);
        scale = ws_read<ws_f32>(row.scales, (piece + further) / 8);
    }

    struct Held {
        ws_words<4> codes;
        float scale;
    };
    WS_METHOD Held get() const { return {Plain::get(), scale}; }

    static WS_METHOD ws_words<4> chunk(const Held &held, unsigned, int c)
    {
        constexpr int COUNT = 16 / To::BYTES;
        float v[COUNT];
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            v[i] = ws_weight<To>::times(held.scale, ws_fp8::get(held.codes.w[(c * COUNT + i) / 4], i % 4));
        return ws_pack<ws_weight<To>, COUNT>(v);
    }
};
]],
}
