-- gfx11. Modelled. WMMA overlaps no vector instruction, so gate and up take the cheaper f16. For down, that would need
-- one more launch, which costs what it saves.
return {
  layer = {
    { name = "one", tokens = 4, up = { prefetch = 1 } },
    { name = "decode", per_expert = 3, least = 4, tokens = 128, down = { wave_rows = 8 } },
    { name = "prefill_16", m = 16, per_expert = 14 },
    { name = "prefill_48", m = 48, per_expert = 60 },
    { name = "prefill_96", m = 96 },
  },
  dots = { whole_row_words = 36 },
  tiles = {
    -- A long step of plain weights takes more registers than there are.
    { loop = "direct", stage = "up", m = 16, plain = true, n = 128, k = 64, batch = 1, arithmetic = "f16" },
    { loop = "direct", stage = "dense", m = 16, most_rows_per_unit = 128, n = 32, k = 512, split = 4, fragments = 1,
      batch = 1, arithmetic = "f16" },
    { loop = "direct", stage = "dense", m = 16, n = 64, k = 128, fragments = 1, unroll = 2, arithmetic = "f16" },
    { loop = "direct", stage = "dense", n = 128, k = 64, batch = 1, arithmetic = "f16" },
    { loop = "direct", stage = "up", m = 16, n = 128, k = 128, batch = 1, unroll = 2, arithmetic = "f16" },
    { loop = "direct", stage = "up", m = 48, n = 128, k = 64, unroll = 2, arithmetic = "f16" },
    { loop = "direct", stage = "up", m = 96, most_piece_words = 15, table = false, n = 256, k = 64, batch = 1,
      skip = 32, unroll = 2, arithmetic = "f16" },
    { loop = "direct", stage = "up", m = 96, n = 256, k = 64, batch = 1, skip = 32, arithmetic = "f16" },
    { loop = "direct", m = 16, n = 128, k = 128, batch = 1 },
    { loop = "direct", m = 96, n = 256, k = 64, batch = 1, skip = 32 },
    { loop = "direct", n = 128, k = 64 },
  },
}
