local grid = require "formats.grid"

return {
  values = 256, bytes = 74, align = 2, piece = 64, zero = 64, span = 4, tiny_scales = true,
  table = grid.table("iq2_xs", { 0, 1, 2 }), source = grid.source,
  loads = { { "d", 2, "0" }, { "q", 16, "2 + 16 * part" }, { "s", 2, "66 + 2 * part" } },
  run = [[
const unsigned two = q.w[r];
return ws_iq2_run({{table[two & 511], table[two >> 16 & 511]}}, {{ws_even_signs(two >> 9), ws_even_signs(two >> 25)}},
                  d.w[0], s.w[0] >> 4 * r);]],
}
