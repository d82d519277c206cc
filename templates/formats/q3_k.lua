return {
  values = 256, bytes = 110, align = 2, piece = 64, woven = true, zero = 4,
  loads = { { "h", 16, "part % 2 * 16" }, { "q", 16, "32 + 16 * part" }, { "s", 12, "96" }, { "d", 2, "108" } },
  run = [[
const unsigned shift = part % 2 * 8 + part / 2 * 4;
const int a = (s.w[r / 2] >> shift >> r % 2 * 16 & 15) | (s.w[2] >> shift >> (r % 2 * 16 + r / 2 * 2) & 3) << 4;
const float scale = ws_from_half(d.w[0]) * (a - 32);
return {ws_join<2>(ws_fields<2>(q.w, 2 * r), ws_fields<1>(h.w, part / 2 * 4 + r)), scale};]],
}
