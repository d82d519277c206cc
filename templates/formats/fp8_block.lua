-- OCP E4M3, times one f32 scale per 128 x 128 block, which is a tensor of its own.
return {
  values = 1, bytes = 1, align = 1, plain = true, scaled = 128,
  source = [[
template <class To, int LENGTH, int ALIGN> struct ws_fp8_block : ws_plain<ws_fp8, To, 16, LENGTH, ALIGN> {
    typedef ws_plain<ws_fp8, To, 16, LENGTH, ALIGN> Plain;
    float scale;

    WS_METHOD void fetch(const ws_row &row, unsigned piece)
    {
        Plain::fetch(row, piece);
        scale = ws_read<ws_f32>(row.scales, piece / 8);
    }

    WS_METHOD void unpack(unsigned, ws_words<4> (&chunks)[Plain::CHUNKS], int = -1) const
    {
        float v[16];
        ws_unpack<ws_fp8, 16>(this->raw.get(), v);
#pragma unroll
        for (float &value : v) value *= scale;
#pragma unroll
        for (int c = 0; c < Plain::CHUNKS; c++) chunks[c] = ws_pack<To, 16 / To::BYTES>(v + c * 16 / To::BYTES);
    }
};
]],
}
