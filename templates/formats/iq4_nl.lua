return {
  values = 32, bytes = 18, align = 2, piece = 32, signed = true, span = 16,
  loads = { { "d", 2, "0" }, { "q", 16, "2" } },
  run = [[
return {ws_look_up_run<false>(q.w + 2 * r, ws_iq4_levels()), ws_from_half(d.w[0])};]],
}
