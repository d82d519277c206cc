local grid = require "formats.grid"

-- The table holds 16 + each level.
return {
  values = 256, bytes = 110, align = 2, piece = 64, zero = 16,
  table = grid.table("iq3_s", { 17, 19, 21, 23, 25, 27, 29, 31 }), source = grid.source,
  loads = {
    { "d", 2, "0" }, { "low", 16, "2 + 16 * part" }, { "high", 2, "66 + 2 * part" }, { "signs", 8, "74 + 8 * part" },
    { "s", 1, "106 + part" },
  },
  run = [[
const unsigned highs = ws_spread_bits(high.w[0] >> 4 * r);
ws_words<4> bytes;
#pragma unroll
for (int i = 0; i < 4; i++) {
    // For an odd v, flipping bits 1 to 4 of 16 + v gives 16 - v.
    const unsigned negative = ws_spread_bits(signs.w[r / 2] >> (r % 2 * 16 + 4 * i));
    bytes.w[i] = ws_grid_row(table, low.w[r], highs, i) ^ ws_bytes_where<30>(negative);
}
const float scale = ws_from_half(d.w[0]) * (2 * (s.w[0] >> r / 2 * 4 & 15) + 1);
return {bytes, scale};]],
}
