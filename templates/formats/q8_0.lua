return {
  values = 32, bytes = 34, align = 2, ggml = 8, piece = 32, signed = true,
  loads = { { "d", 2, "0" }, { "q", 32, "2" } },
  decode = [[
for (int i = 0; i < 8; i++) runs[i / 4].q.w[i % 4] = q.w[i];
runs[0].scale = runs[1].scale = ws_from_half(d.w[0]);]],
}
