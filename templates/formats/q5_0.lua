return {
  values = 32, bytes = 22, align = 2, piece = 32, zero = 16,
  loads = { { "d", 2, "0" }, { "h", 4, "2" }, { "q", 16, "6" } },
  run = [[
return {ws_with_fifth_bits(ws_fields<4>(q.w, 4 * r), h.w[0] >> 16 * r), ws_from_half(d.w[0])};]],
}
