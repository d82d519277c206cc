return {
  values = 128, bytes = 18, align = 2, piece = 64, offset = true,
  loads = { { "d", 2, "0" }, { "q", 8, "2 + 8 * part" } },
  run = [[
const float size = ws_from_half(d.w[0]);
ws_words<4> bytes;
#pragma unroll
for (int i = 0; i < 4; i++) bytes.w[i] = ws_spread_bits(q.w[r / 2] >> (r % 2 * 16 + 4 * i));
return {bytes, 2 * size, -size};]],
}
