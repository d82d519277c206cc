return {
  values = 256, bytes = 210, align = 2, piece = 64, woven = true, zero = 32,
  loads = {
    { "even", 16, "part / 2 * 64 + part % 2 * 16" }, { "odd", 16, "part / 2 * 64 + part % 2 * 16 + 32" },
    { "h", 16, "128 + 16 * part" }, { "s", 8, "192 + part / 2 * 8" }, { "d", 2, "208" },
  },
  run = [[
const float scale = ws_from_half(d.w[0]) * (signed char)(s.w[r / 2] >> part % 2 * 8 >> r % 2 * 16);
return {ws_join<4>(ws_fields<4>(r % 2 ? odd.w : even.w, r / 2 * 4), ws_fields<2>(h.w, 2 * r)), scale};]],
}
