return {
  values = 32, bytes = 34, align = 2, piece = 32, signed = true,
  loads = { { "d", 2, "0" }, { "q", 32, "2" } },
  run = [[
return {ws_fields<8>(q.w + 4 * r, 0), ws_from_half(d.w[0])};]],
}
