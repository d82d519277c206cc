-- NVIDIA. Measured on an H200.
return {
  dots = { invariant_words = 96 },
  tiles = {
    { loop = "direct", stage = "dense", m = 16, n = 64, k = 256, fragments = 1, batch = 1 },
    { loop = "direct", m = 16, most_piece_words = 12, n = 128, k = 128, batch = 1, resident = 3 },
    { loop = "direct", m = 16, n = 128, k = 128, batch = 1 },
    { loop = "direct", m = 48, n = 128, k = 128 },
    { loop = "direct", m = 48, n = 128, k = 64 },
    { loop = "direct", m = 64, stage = "dense", n = 256, k = 128, skip = 32 },
    { loop = "direct", m = 64, n = 128, k = 128, skip = 32 },
    { loop = "direct", m = 96, piece_values = 32, n = 256, k = 128, skip = 32 },
    { loop = "direct", m = 96, n = 256, k = 64, skip = 32 },
    { loop = "direct", n = 128, k = 128, fragments = 1, skip = 32 },
    -- A small register file overlaps two small blocks better than it runs one large one.
    { loop = "staged", n = 128, k = 64, waves = 4, buffers = 1, resident = 2 },
  },
}
