local grid = require "formats.grid"

return {
  values = 256, bytes = 50, align = 2, piece = 64, offset = true, tiny_scales = true,
  table = grid.table("iq1", { 0, 1, 2 }), source = grid.source,
  loads = { { "d", 2, "0" }, { "low", 8, "2 + 8 * part" }, { "extra", 4, "34 + 4 * part" } },
  run = [[
const unsigned own = extra.w[0] >> r / 2 * 16;
const unsigned halves = (own & 0x3f) | (own & 0xfc0) << 10, highs = (halves | halves << 5) & 0x07070707u;
const auto row = [&](int i) { return ws_grid_row(table, low.w[r / 2], highs, r % 2 * 2 + i); };
const float scale = ws_from_half(d.w[0]) * ((own >> 11 & 14) + 1);
const unsigned rows[2] = {row(0), row(1)};
return {ws_nibble_run(rows), scale, (own & 0x8000 ? -1.125f : -0.875f) * scale};]],
}
