return {
  values = 32, bytes = 17, align = 1, ggml = 39, piece = 32, offset = true,
  loads = { { "e", 1, "0" }, { "q", 16, "1" } },
  run = [[
// The table holds 12 + twice the E2M1 values, so the scale is 2^(e - 128).
const float scale = ws_float(e.w[0] < 2 ? 0x00200000u << e.w[0] : (e.w[0] - 1) << 23);
return {ws_look_up_run<true>(q.w, {{0x0f0e0d0cu, 0x18141210u, 0x090a0b0cu, 0x00040608u}}, r), scale, -12 * scale};]],
}
