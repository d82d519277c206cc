return {
  values = 64, bytes = 36, align = 4, piece = 64, span = 8, zero = 12, floats = true,
  loads = { { "s", 4, "0" }, { "q", 32, "4" } },
  run = [[
// A scale is E4M3 without its sign, and in a half's fields it is short by 256. ggml reads 0x7f as 0, and 0xff as 480.
const unsigned scales = s.w[0] & 0x7f7f7f7fu & ~ws_equal_bytes(s.w[0], 0x7f7f7f7fu);
return ws_e2m1_run<FLOATS>(q.w + 2 * r, 128 * ws_from_half((scales >> 8 * r & 0xff) << 7));]],
}
