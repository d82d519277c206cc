-- gfx906 and gfx103x, which have no matrix unit. Modelled. Only f16 has a dot product, so down takes it too.
return {
  layer = {
    { name = "one", tokens = 4, up = { prefetch = 1 } },
    { name = "decode", per_expert = 2.75, least = 4, tokens = 128, down = { wave_rows = 8 } },
    { name = "prefill_16", m = 16, per_expert = 22 },
    { name = "prefill_48", m = 48 },
  },
  weighted_gemm = {
    { name = "vector", tokens = 12 },
    { name = "tile_16", m = 16, tokens = 224, fill = { m = 16, n = 64, blocks = 24 } },
    { name = "tile_48", m = 48 },
  },
  dots = { whole_row_words = 36 },
  tiles = {
    { loop = "direct", stage = "dense", m = 16, most_rows_per_unit = 128, n = 64, k = 256, split = 4, fragments = 1,
      skip = 4, arithmetic = "f16" },
    { loop = "direct", stage = "dense", m = 16, n = 64, k = 64, fragments = 1, skip = 4, arithmetic = "f16" },
    { loop = "direct", m = 16, n = 256, k = 64, fragments = 1, skip = 4, unroll = 2, arithmetic = "f16" },
    -- gfx906 keeps two waves a SIMD only under 128 registers, so other pieces decode one chunk at a time.
    { loop = "direct", piece_values = 64, most_piece_words = 12, table = false, n = 256, k = 64, fragments = 1,
      skip = 8, unroll = 2, arithmetic = "f16" },
    { loop = "direct", n = 256, k = 64, fragments = 1, batch = 1, skip = 16, unroll = 2, arithmetic = "f16" },
  },
}
