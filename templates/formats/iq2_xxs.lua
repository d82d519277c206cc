local grid = require "formats.grid"

return {
  values = 256, bytes = 66, align = 2, piece = 64, zero = 64, span = 4, tiny_scales = true,
  table = grid.table("iq2_xxs", { 0, 1, 2 }), source = grid.source,
  loads = { { "d", 2, "0" }, { "q", 16, "2 + 16 * part" } },
  run = [[
const unsigned rows = q.w[r / 2 * 2], extra = q.w[r / 2 * 2 + 1];
const auto row = [&](int i) { return table[ws_permute(rows, 0, 0x04040400u + r % 2 * 2 + i)]; };
const auto signs = [&](int i) { return ws_even_signs(extra >> 7 * (r % 2 * 2 + i)); };
return ws_iq2_run({{row(0), row(1)}}, {{signs(0), signs(1)}}, d.w[0], extra >> 28);]],
}
