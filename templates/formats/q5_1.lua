return {
  values = 32, bytes = 24, align = 8, ggml = 7, piece = 32, offset = true,
  loads = { { "head", 8, "0" }, { "q", 16, "8" } },
  decode = [[
for (int r = 0; r < 2; r++) {
    runs[r].q = ws_with_fifth_bits(ws_fields<4>(q.w, 4 * r), head.w[1] >> 16 * r);
    runs[r].scale = ws_f16::get(head.w[0], 0);
    runs[r].offset = ws_f16::get(head.w[0], 1);
}]],
}
