return {
  values = 256, bytes = 176, align = 16, piece = 64, offset = true,
  loads = { { "head", 16, "0" }, { "h", 32, "16" }, { "q", 32, "48 + 32 * part" } },
  run = [[
const ws_words<4> low = ws_fields<4>(q.w + r % 2 * 4, r / 2 * 4);
return ws_k_run(ws_join<4>(low, ws_fields<1>(h.w + r % 2 * 4, 2 * part + r / 2)), head, part, r / 2, 0);]],
}
