return {
  values = 256, bytes = 66, align = 2, piece = 64, bit_fields = true, woven = true, zero = 1,
  loads = { { "q", 16, "16 * part" }, { "d", 2, "64" } },
  run = [[
const float scale = ws_from_half(d.w[0]);
return {ws_fields<2>(q.w, 2 * r), scale, 0, 2 * r};]],
}
