return {
  values = 32, bytes = 17, align = 1, ggml = 39, piece = 32, offset = true, span = 16,
  loads = { { "e", 1, "0" }, { "q", 16, "1" } },
  run = [[
// The table holds 12 + twice the E2M1 values, and the power is 2^(e - 127).
const float power = ws_float(ws_max(e.w[0] << 23, 0x00400000u));
const ws_words<4> levels = {{0x0f0e0d0cu, 0x18141210u, 0x090a0b0cu, 0x00040608u}};
return {ws_look_up_run<true>(q.w + 2 * r, levels), 0.5f * power, -6 * power};]],
}
