-- A byte over 256 is a fraction, whose digits in base 3 are codes. With A, B and C for the three sets of 16 bytes,
-- and H for the last 4, the parts' runs are these digits:
--
--   A0 A1 A2 A3    B0 B1 B2 B3    A4 C0 C2 C4    B4 C1 C3 H
return {
  values = 256, bytes = 54, align = 2, piece = 64, woven = true, zero = 1,
  loads = {
    { "first", 16, "part % 2 * 16" }, { "rest", 16, "ws_min(part, 2u) * 16" }, { "h", 4, "48" }, { "d", 2, "52" },
  },
  run = [[
constexpr unsigned POWERS = 0x1b090301u; // 3^digit, with a byte for each run
const unsigned powers = ws_select(part < 2, POWERS, ws_select(part == 2, 0x51090151u, 0x001b0351u));
const bool last = r == 3 && part == 3;
ws_words<4> bytes;
#pragma unroll
for (int i = 0; i < 4; i++) {
    const unsigned word = ws_select(last, h.w[0], r == 0 ? first.w[i] : rest.w[i]);
    const unsigned power = ws_select(last, POWERS >> 8 * i, powers >> 8 * r) & 0xff;
    // Two bytes at a time, with room for their products. Each digit ends in a high byte.
    const auto digits = [&](unsigned two) { return ((two & 0x00ff00ffu) * power & 0x00ff00ffu) * 3; };
    bytes.w[i] = ws_permute(digits(word), digits(word >> 8), 0x07030501u);
}
const float scale = ws_from_half(d.w[0]);
return {bytes, scale};]],
}
