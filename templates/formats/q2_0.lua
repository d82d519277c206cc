return {
  values = 64, bytes = 18, align = 2, piece = 64, zero = 1, source = require("formats.grid").source,
  loads = { { "d", 2, "0" }, { "q", 16, "2" } },
  run = [[
const float scale = ws_from_half(d.w[0]);
ws_words<4> bytes;
#pragma unroll
for (int i = 0; i < 4; i++) bytes.w[i] = ws_spread_pairs(q.w[r] >> 8 * i);
return {bytes, scale};]],
}
