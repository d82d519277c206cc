local grid = require "formats.grid"

return {
  values = 256, bytes = 82, align = 2, piece = 64, zero = 64, span = 4, tiny_scales = true,
  table = grid.table("iq2_s", { 0, 1, 2 }), source = grid.source,
  loads = {
    { "d", 2, "0" }, { "low", 8, "2 + 8 * part" }, { "signs", 8, "34 + 8 * part" }, { "high", 2, "66 + 2 * part" },
    { "s", 2, "74 + 2 * part" },
  },
  run = [[
const unsigned halves = (high.w[0] >> r / 2 * 8 & 0xff) * 0x1001u, highs = (halves | halves << 6) & 0x03030303u;
const unsigned two = signs.w[r / 2] >> r % 2 * 16;
const auto row = [&](int i) { return ws_grid_row(table, low.w[r / 2], highs, r % 2 * 2 + i); };
return ws_iq2_run({{row(0), row(1)}}, {{ws_nibble_signs(two, two >> 7), ws_nibble_signs(two >> 8, two >> 15)}},
                  d.w[0], s.w[0] >> 4 * r);]],
}
