return {
  values = 64, bytes = 36, align = 4, ggml = 40, piece = 64, offset = true,
  loads = { { "s", 4, "0" }, { "q", 32, "4" } },
  run = [[
// A scale is E4M3 without its sign, and in a half's fields it is short by 256. ggml reads 0x7f as 0, and 0xff as 480.
const unsigned scales = s.w[0] & 0x7f7f7f7fu & ~ws_equal_bytes(s.w[0], 0x7f7f7f7fu);
const float scale = 128 * ws_from_half((scales >> 8 * r & 0xff) << 7);
const ws_words<4> levels = {{0x0f0e0d0cu, 0x18141210u, 0x090a0b0cu, 0x00040608u}}; // 12 + twice the E2M1 values
const ws_words<4> found = ws_look_up_run<true>(q.w + 2 * r, levels);
ws_words<4> bytes;
#pragma unroll
for (int i = 0; i < 4; i++) {
    const auto at = [&](int j) { return (unsigned)ws_nibble_place(j, i / 2) << 8 * j; };
    bytes.w[i] = ws_permute(found.w[i % 2 * 2], found.w[i % 2 * 2 + 1], at(0) | at(1) | at(2) | at(3));
}
return {bytes, scale, -12 * scale};]],
}
