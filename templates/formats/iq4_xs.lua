return {
  values = 256, bytes = 136, align = 8, piece = 64, signed = true, span = 16,
  loads = { { "head", 8, "0" }, { "q", 32, "8 + 32 * part" } },
  run = [[
const int a = (head.w[1] >> (8 * part + r / 2 * 4) & 15) | (head.w[0] >> (16 + 4 * part + r / 2 * 2) & 3) << 4;
return {ws_look_up_run<false>(q.w + 2 * r, ws_iq4_levels()), ws_from_half(head.w[0]) * (a - 32)};]],
}
