return {
  values = 256, bytes = 84, align = 4, ggml = 10, piece = 64, woven = true, offset = true,
  loads = { { "s", 8, "part / 2 * 8" }, { "q", 16, "16 + 16 * part" }, { "dm", 4, "80" } },
  decode = [[
for (int r = 0; r < 4; r++) {
    const unsigned scales = s.w[r / 2] >> part % 2 * 8 >> r % 2 * 16;
    runs[r].q = ws_fields<2>(q.w, 2 * r);
    runs[r].scale = ws_f16::get(dm.w[0], 0) * (scales & 15);
    runs[r].offset = -ws_f16::get(dm.w[0], 1) * (scales >> 4 & 15);
}]],
}
