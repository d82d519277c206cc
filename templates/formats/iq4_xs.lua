return {
  values = 256, bytes = 136, align = 8, ggml = 23, piece = 64, signed = true,
  loads = { { "head", 8, "0" }, { "q", 32, "8 + 32 * part" } },
  decode = [[
for (int j = 0; j < 2; j++) {
    const int a = (head.w[1] >> (8 * part + 4 * j) & 15) | (head.w[0] >> (16 + 4 * part + 2 * j) & 3) << 4;
    ws_look_up_runs(q.w + 4 * j, ws_iq4_levels(), ws_from_half(head.w[0]) * (a - 32), runs + 2 * j);
}]],
}
