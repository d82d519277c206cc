return {
  values = 32, bytes = 22, align = 2, ggml = 6, piece = 32, offset = true,
  loads = { { "d", 2, "0" }, { "h", 4, "2" }, { "q", 16, "6" } },
  run = [[
const float scale = ws_from_half(d.w[0]);
return {ws_with_fifth_bits(ws_fields<4>(q.w, 4 * r), h.w[0] >> 16 * r), scale, -16 * scale};]],
}
