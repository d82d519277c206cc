-- Which launch serves which token counts. Each rung is { name, step, tile, up_to }, and one whose range the rungs
-- before it cover is left out.
local Gemm = require "gemm.steps"
local sizes = require "kernel.sizes"

-- The smallest tile that leaves no multiprocessor two blocks, since a block's time is the bytes that it reads.
local function split_tile(gemm, tokens)
  local target = gemm.program.target
  local shapes = { { 8, 4 }, { 8, 8 }, { 16, 8 }, { 16, 16 }, { 16, 32 }, { 32, 32 }, { 32, 48 } }
  for i, shape in ipairs(shapes) do
    local m, n = shape[1], shape[2]
    if i == #shapes or sizes.ceil_div(tokens, m) * sizes.ceil_div(gemm.gemm.n, n) <= target.units then
      return { m = m, n = n, tokens_first = 1, split = target.wave == 32 and 10 or 8 }
    end
  end
end

-- Small tiles for chips that copy straight to LDS, each until it gives every multiprocessor a block.
local function deep_rungs(gemm)
  local rungs = {}
  for _, shape in ipairs { { 16, 16 }, { 32, 16 }, { 32, 32 }, { 32, 48 }, { 64, 32 }, { 64, 64 } } do
    local m, n = shape[1], shape[2]
    local tile = sizes.ceil_div(gemm.gemm.n, n) <= gemm.program.target.units and gemm:deep_tile(m, n)
    if tile then
      rungs[#rungs + 1] = { ("deep_%dx%d"):format(m, n), Gemm.tiled_step, tile, gemm:tokens_to_fill(m, n, 1) }
    end
  end
  return rungs
end

local function add_split_rungs(rungs, gemm)
  local limit = gemm:tokens_to_fill(32, 48, 2)
  local function add(name, tokens)
    rungs[#rungs + 1] = { name, Gemm.split_step, split_tile(gemm, tokens), tokens }
  end
  add("split_few", 16)
  local some, deep = split_tile(gemm, 32), deep_rungs(gemm)
  if #deep == 0 or some.m * some.n < 256 then add("split_some", 32) end
  table.move(deep, 1, #deep, #rungs + 1, rungs)
  if #deep > 0 then return end
  add("split", math.min(limit, 64))
  add("split_many", limit)
end

local function add_tiled_rungs(rungs, gemm)
  local target = gemm.program.target
  local function add(name, tile, up_to) rungs[#rungs + 1] = { name, Gemm.tiled_step, tile, up_to } end
  local small = sizes.merged(gemm:tile(64, 64, 128, 2), { split = 2, buffers = 4 })
  local middle = sizes.merged(gemm:tile(128, 128, 128, 4), { buffers = 3, resident = 2 })
  if gemm.unit.instruction and gemm:copies(small) and gemm:copies(middle) then
    add("tiled_small", small, gemm:tokens_to_fill(64, 64, 4))
  else
    add("tiled_small", gemm:tile(64, 64, 128, 4), gemm:tokens_to_fill(64, 64, 2))
    middle = gemm:tile(128, 128, 64, 256 // target.wave)
  end
  if gemm.unit.instruction and target.lds_bytes >= 96 * 1024 then
    add("tiled", middle, gemm:tokens_to_fill(128, 256, middle.buffers and 3 or 1))
    add("tiled_large", gemm:tile(128, 256, 128, 8))
  else
    add("tiled", middle)
  end
end

-- A spec's `tile` serves every token count past the mat-vec's.
return function(gemm, tile)
  local target, n = gemm.program.target, gemm.gemm.n
  local waves = 256 // target.wave
  local rows = n >= 16 * target.units and 4 or n >= 4 * target.units and 2 or 1
  local rungs = { { "vector", Gemm.vector_step, { m = 2, rows = rows, waves = waves, split = waves }, 2 } }
  if tile then return { rungs[1], { "tiled", Gemm.tiled_step, sizes.merged(gemm:tile(64, 64, 128), tile) } } end
  if gemm.unit.instruction then
    add_split_rungs(rungs, gemm)
  else
    local many = { m = 8, rows = 4, waves = waves, split = 2 }
    rungs[2] = { "split", Gemm.vector_step, many, gemm:tokens_to_fill(64, 64, 0.5) }
  end
  add_tiled_rungs(rungs, gemm)
  return rungs
end
