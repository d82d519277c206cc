return {
  values = 64, bytes = 18, align = 2, piece = 64, zero = 1, span = 1, masked = true,
  loads = { { "d", 2, "0" }, { "q", 16, "2" } },
  run = [[
ws_words<4> codes;
#pragma unroll
for (int i = 0; i < 4; i++) {
    // With a nibble in each byte, one mask gives four even values, and another four odd ones.
    const unsigned nibbles = ws_permute(q.w[r], q.w[r] >> 4, i < 2 ? 0x05010400u : 0x07030602u);
    codes.w[i] = nibbles >> i % 2 * 2 & 0x03030303u;
}
return {codes, ws_from_half(d.w[0])};]],
}
