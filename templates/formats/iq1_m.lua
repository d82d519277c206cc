local grid = require "formats.grid"

-- A nibble of the table is 4.5 + 4 * (level + 1/8), and without its lowest bit 4.5 + 4 * (level - 1/8).
return {
  values = 256, bytes = 56, align = 8, piece = 64, offset = true, tiny_scales = true,
  table = grid.table("iq1", { 1, 5, 9 }), source = grid.source,
  loads = { { "low", 8, "8 * part" }, { "extra", 4, "32 + 4 * part" }, { "s", 8, "48" } },
  run = [[
const unsigned tops = ws_permute(s.w[0], s.w[1], 0x07030501u); // each has a nibble of the block's scale on top
const float d = ws_from_half((tops >> 4 & 0x0f0f) | (tops >> 16 & 0xf0f0));
const unsigned own = ws_select(part < 2, s.w[0], s.w[1]) >> part % 2 * 16;
const unsigned highs = ws_permute(extra.w[0], extra.w[0] >> 4, r < 2 ? 0x05010400u : 0x07030602u) & 0x07070707u;
const auto row = [&](int i) { return ws_grid_row(table, low.w[r / 2], highs, r % 2 * 2 + i); };
const auto mask = [&](int i) { return extra.w[0] >> (8 * r + 4 * i) & 8 ? 0x0e0e0e0eu : 0x0f0f0f0fu; };
const float scale = d * 0.25f * (2 * (own >> 3 * r & 7) + 1);
return {{{row(0) & mask(0), row(0) >> 4 & mask(0), row(1) & mask(1), row(1) >> 4 & mask(1)}}, scale, -4.5f * scale};]],
}
