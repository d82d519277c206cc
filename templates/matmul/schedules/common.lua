-- The schedules of every chip whose family says nothing else. init.lua has the fields. Measured on an H200.
local merged = require("kernel.sizes").merged

local KiB = 1024

-- A list of rows, from rows and lists of rows.
local function rows(list)
  local flat = {}
  for _, item in ipairs(list) do
    for _, row in ipairs(item.loop and { item } or item) do flat[#flat + 1] = row end
  end
  return flat
end

-- `base` with each of some changes in turn.
local function each(base, changes)
  local list = {}
  for i, change in ipairs(changes) do list[i] = merged(base, change) end
  return list
end

-- A block's time is the bytes that it reads, so a split tile is the smallest that needs one round of blocks.
local tiny_splits = each({ one_round = true }, { { m = 8, n = 4 }, { m = 8, n = 8 }, { m = 16, n = 8 } })
local splits = each({ one_round = true }, {
  { m = 8, n = 4 }, { m = 8, n = 8 }, { m = 16, n = 8 }, { m = 16, n = 16 }, { m = 16, n = 32 }, { m = 32, n = 32 },
})
splits[#splits + 1] = { m = 32, n = 48 }

local function split(row, shapes)
  return each(merged(row, { loop = "split", tunes = "split", matrix = true, split = 10, tokens_first = 1 }), shapes)
end

-- A small tile whose waves share k, with as many steps on their way to LDS as it holds.
local function deep(row)
  local m, n = row.m, row.n
  return each(merged({
    name = ("deep_%dx%d"):format(m, n), loop = "staged", must_copy = true, most_buffers = 8, most_split = 8, waves = 1,
    tokens_first = 1, fill = { m = m, n = n, blocks = 1 },
  }, row), { { k_bytes = row.k_bytes }, { k_bytes = 256 }, { k_bytes = 128 } })
end

local function deep_gemm(row)
  return deep(merged(row, { tunes = "deep", matrix = true, most_rows_per_unit = row.n }))
end

return {
  -- Which variant of a `gemm` with a weight format serves which token counts. Each family has that for a `layer`.
  weighted_gemm = {
    { name = "vector", tokens = 8, dots = { { most_rows_per_unit = 64, lanes = 16, wave_rows = 2 } } },
    { name = "tile_16", m = 16, tokens = 128, fill = { m = 16, n = 32, blocks = 16 } },
    { name = "tile_64", m = 64, fill = { m = 96, n = 256, blocks = 2 } },
    { name = "tile_96", m = 96 },
  },

  -- One vector times a matrix. The words are those that a lane may have in flight.
  dots = {
    threads = 256, rows = 2, plain_words = 32, quantised_words = 24, whole_row_words = 0, invariant_words = 48,
    light_registers = 64, heavy_registers = 80,
  },

  -- Weights in any format times rounded rows. In a staged tile, every thread should have a piece to decode.
  tiles = {
    { loop = "direct", matrix = true, n = 128, k = 64, fragments = 1 },
    { loop = "direct", n = 128, k = 64, fragments = 1, skip = 8 },
    { loop = "direct", n = 64, k = 64, fragments = 1, skip = 8 },
    { loop = "staged", least_m = 80, n = 128, k = 64, waves = 8, buffers = 1 },
    { loop = "staged", n = 128, k = 64, waves = 4, buffers = 1 },
    { loop = "staged", n = 64, k = 64, waves = 4, buffers = 1 },
    { loop = "staged", n = 32, k = 64, waves = 2, buffers = 1 },
  },

  -- A `gemm` of plain tensors. `tunes` names a row's candidates.
  gemm = rows {
    each({ name = "vector", loop = "dots", tunes = "vector", m = 2, threads = 256, tokens = 2 },
      { { rows = 4, least_rows_per_unit = 16 }, { rows = 2, least_rows_per_unit = 4 }, { rows = 1, split = 4 } }),
    split({ name = "split_few", tokens = 16 }, splits),
    split({ name = "split_some", tokens = 32 }, tiny_splits),
    deep_gemm { m = 16, n = 16, k_bytes = 512 },
    deep_gemm { m = 32, n = 16, k_bytes = 512 },
    deep_gemm { m = 32, n = 32, k_bytes = 512 },
    deep_gemm { m = 32, n = 48, k_bytes = 256 },
    deep_gemm { m = 64, n = 32, k_bytes = 256, waves = 2 },
    -- Widths that are multiples of 80 fill a last round of blocks which powers of two would leave mostly empty.
    deep { m = 32, n = 80, k_bytes = 256, tunes = "deep", matrix = true, rows_multiple = 80, most_rows_per_unit = 20 },
    deep_gemm { m = 64, n = 64, k_bytes = 256, waves = 2, most_split = 2 },
    split({ name = "split_some", tokens = 32 }, splits),
    split({ name = "split", tokens = 64, fill = { m = 32, n = 48, blocks = 2 } }, splits),
    split({ name = "split_many", fill = { m = 32, n = 48, blocks = 2 } }, splits),
    { name = "split", loop = "dots", tunes = "split", matrix = false, m = 8, rows = 4, threads = 256, split = 2,
      fill = { m = 64, n = 64, blocks = 0.5 } },
    { name = "tiled_80", loop = "staged", matrix = true, must_copy = true, rows_multiple = 80, most_rows_per_unit = 20,
      m = 64, n = 80, k_bytes = 128, waves = 2, split = 2, buffers = 4, fill = { m = 64, n = 80, blocks = 2 } },
    each({ name = "tiled_small", loop = "staged", tunes = "tiled", m = 64, n = 64, k_bytes = 128 }, {
      { matrix = true, must_copy = true, waves = 2, split = 2, buffers = 4, fill = { m = 64, n = 64, blocks = 4 } },
      { waves = 4, fill = { m = 64, n = 64, blocks = 2 } },
    }),
    each({ name = "tiled_160", loop = "staged", matrix = true, rows_multiple = 160, least_rows = 480,
      most_rows_per_unit = 20, m = 128, n = 160, threads = 256, fill = { m = 128, n = 160, blocks = 1 } },
      { { must_copy = true, k_bytes = 128, buffers = 4 }, { k_bytes = 64 } }),
    each({ name = "tiled", loop = "staged", tunes = "tiled", m = 128, n = 128 }, {
      { matrix = true, must_copy = true, k_bytes = 128, waves = 4, buffers = 3, resident = 2,
        fill = { m = 128, n = 256, blocks = 3 } },
      { k_bytes = 64, threads = 256, fill = { m = 128, n = 256, blocks = 1 } },
      { k_bytes = 128, threads = 256, fill = { m = 128, n = 256, blocks = 1 } },
    }),
    { name = "tiled_large", loop = "staged", tunes = "tiled", matrix = true, least_lds = 96 * KiB, m = 128, n = 256,
      k_bytes = 128, waves = 8 },
  },

  -- With `batch_invariant`: staged tiles alone, which all add in the order of k.
  invariant_gemm = rows {
    { name = "tiled_few", loop = "staged", m = 16, n = 16, k_bytes = 256, waves = 1,
      fill = { m = 16, n = 16, blocks = 8 } },
    { name = "tiled_small", loop = "staged", tunes = "tiled", m = 64, n = 64, k_bytes = 128, waves = 4,
      fill = { m = 64, n = 64, blocks = 2 } },
    each({ name = "tiled", loop = "staged", tunes = "tiled", m = 128, n = 128, threads = 256 },
      { { k_bytes = 64 }, { k_bytes = 128 } }),
  },
  unaligned_gemm = { name = "unaligned", loop = "staged", m = 32, n = 32, k_bytes = 128 },

  -- The router's product in `moe`. A block's time is mostly the bytes that it reads, so the tiles grow as soon as they
  -- still fill the chip. The first serves the variant `one` alone.
  logits = rows {
    each({ name = "one", loop = "dots", m = 1, threads = 256 },
      { { rows = 2, least_rows_per_unit = 2 }, { rows = 1 } }),
    each({ name = "few", loop = "dots", m = 4, threads = 256, tokens = 32 },
      { { rows = 4, least_rows_per_unit = 2 }, { rows = 2 } }),
    each({ name = "many", loop = "dots", m = 8, rows = 4, threads = 256, split = 2 }, {
      { copyable = true, fill = { m = 8, n = 16, blocks = 1.5 } },
      { least = 64, fill = { m = 32, n = 64, blocks = 1 } },
    }),
    deep { name = "deep", copyable = true, m = 32, n = 16, k_bytes = 512 },
    each({ name = "tiled", loop = "staged", m = 32, k_bytes = 128 }, {
      { must_copy = true, n = 32, waves = 1, split = 4, buffers = 4, fill = { m = 64, n = 64, blocks = 0.75 } },
      { n = 64, threads = 128 },
    }),
    { name = "large", loop = "staged", must_copy = true, m = 64, n = 64, k_bytes = 128, waves = 2, split = 4,
      buffers = 4 },
  },

  -- With `batch_invariant`: dots alone, which all share k out in one way.
  invariant_logits = each({ loop = "dots", split = 2 }, {
    { name = "one", m = 1, rows = 1, waves = 2 },
    { name = "few", m = 4, rows = 1, threads = 256, tokens = 32 },
    { name = "many", m = 8, rows = 4, threads = 256, tokens = 1024 },
    { name = "most", m = 8, rows = 8, threads = 256 },
  }),
}
