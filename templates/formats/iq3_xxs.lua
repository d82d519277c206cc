local grid = require "formats.grid"

-- The table holds 32 + half of each level.
return {
  values = 256, bytes = 98, align = 2, piece = 64, zero = 32, tiny_scales = true,
  table = grid.table("iq3_xxs", { 34, 38, 42, 46, 50, 54, 58, 63 }), source = grid.source,
  loads = { { "d", 2, "0" }, { "q", 16, "2 + 16 * part" }, { "extra", 8, "66 + 8 * part" } },
  run = [[
ws_words<4> bytes;
#pragma unroll
for (int i = 0; i < 4; i++) {
    // Flipping six bits of 32 + v and adding 1 gives 32 - v.
    const unsigned negative = ws_even_signs(extra.w[r / 2] >> 7 * (r % 2 * 2 + i / 2)) >> (i % 2 ? 6 : 2) & 0x01010101u;
    bytes.w[i] = (table[q.w[r] >> 8 * i & 0xff] ^ ws_bytes_where<63>(negative)) + negative;
}
const float scale = ws_from_half(d.w[0]) * 0.5f * (extra.w[r / 2] >> 27 | 1);
return {bytes, scale};]],
}
