return {
  values = 32, bytes = 18, align = 2, bit_fields = true, piece = 32, zero = 8,
  loads = { { "d", 2, "0" }, { "q", 16, "2" } },
  run = [[
return {ws_fields<4>(q.w, 4 * r), ws_from_half(d.w[0]), 0, 4 * r};]],
}
