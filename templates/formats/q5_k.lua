return {
  values = 256, bytes = 176, align = 16, ggml = 13, piece = 64, offset = true,
  loads = { { "head", 16, "0" }, { "h", 32, "16" }, { "q", 32, "48 + 32 * part" } },
  decode = [[
ws_k_scales(head, part, runs);
for (int r = 0; r < 4; r++)
    runs[r].q = ws_join<4>(ws_fields<4>(q.w + r % 2 * 4, r / 2 * 4), ws_fields<1>(h.w + r % 2 * 4, 2 * part + r / 2));]],
}
