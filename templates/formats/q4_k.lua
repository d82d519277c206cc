return {
  values = 256, bytes = 144, align = 16, bit_fields = true, piece = 64, offset = true,
  loads = { { "head", 16, "0" }, { "q", 32, "16 + 32 * part" } },
  run = [[
return ws_k_run(ws_fields<4>(q.w + r % 2 * 4, r / 2 * 4), head, part, r / 2, r / 2 * 4);]],
}
