return {
  values = 32, bytes = 17, align = 1, piece = 32, zero = 12, floats = true, tiny_scales = true, span = 16,
  loads = { { "e", 1, "0" }, { "q", 16, "1" } },
  run = [[
return ws_e2m1_run<FLOATS>(q.w + 2 * r, ws_e8m0_half(e.w[0]));]],
}
