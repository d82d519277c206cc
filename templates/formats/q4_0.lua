return {
  values = 32, bytes = 18, align = 2, ggml = 2, piece = 32, offset = true,
  loads = { { "d", 2, "0" }, { "q", 16, "2" } },
  run = [[
const float scale = ws_from_half(d.w[0]);
return {ws_fields<4>(q.w, 4 * r), scale, -8 * scale};]],
}
