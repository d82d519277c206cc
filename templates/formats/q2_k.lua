return {
  values = 256, bytes = 84, align = 4, bit_fields = true, piece = 64, woven = true, offset = true,
  loads = { { "s", 8, "part / 2 * 8" }, { "q", 16, "16 + 16 * part" }, { "dm", 4, "80" } },
  run = [[
const unsigned scales = s.w[r / 2] >> part % 2 * 8 >> r % 2 * 16;
const float scale = ws_f16::get(dm.w[0], 0) * (scales & 15), minimum = ws_f16::get(dm.w[0], 1) * (scales >> 4 & 15);
return {ws_fields<2>(q.w, 2 * r), scale, -minimum, 2 * r};]],
}
