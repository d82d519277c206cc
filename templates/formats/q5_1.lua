return {
  values = 32, bytes = 24, align = 8, piece = 32, offset = true,
  loads = { { "head", 8, "0" }, { "q", 16, "8" } },
  run = [[
const ws_words<4> bytes = ws_with_fifth_bits(ws_fields<4>(q.w, 4 * r), head.w[1] >> 16 * r);
return {bytes, ws_f16::get(head.w[0], 0), ws_f16::get(head.w[0], 1)};]],
}
