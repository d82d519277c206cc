return {
  values = 32, bytes = 20, align = 4, bit_fields = true, piece = 32, offset = true,
  loads = { { "dm", 4, "0" }, { "q", 16, "4" } },
  run = [[
return {ws_fields<4>(q.w, 4 * r), ws_f16::get(dm.w[0], 0), ws_f16::get(dm.w[0], 1), 4 * r};]],
}
