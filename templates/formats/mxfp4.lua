return {
  values = 32, bytes = 17, align = 1, ggml = 39, piece = 32, signed = true,
  loads = { { "e", 1, "0" }, { "q", 16, "1" } },
  decode = [[
// The table holds twice the E2M1 values, so the scale is 2^(e - 128).
const float scale = ws_float(e.w[0] < 2 ? 0x00200000u << e.w[0] : (e.w[0] - 1) << 23);
ws_look_up_runs(q.w, {{0x03020100u, 0x0c080604u, 0xfdfeff00u, 0xf4f8fafcu}}, scale, runs);]],
}
