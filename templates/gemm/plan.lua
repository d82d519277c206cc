local Gemm = require "gemm.steps"
local Program = require "kernel.program"
local sizes = require "kernel.sizes"

-- The smallest tile that leaves no multiprocessor two blocks, since a block's time is the bytes that it reads.
local function split_tile(gemm, tokens)
  local shapes = { { 8, 4 }, { 8, 8 }, { 16, 8 }, { 16, 16 }, { 16, 32 }, { 32, 32 }, { 32, 48 } }
  for i, shape in ipairs(shapes) do
    local m, n = shape[1], shape[2]
    if i == #shapes or sizes.ceil_div(tokens, m) * sizes.ceil_div(gemm.gemm.n, n) <= gemm.program.target.units then
      return { m = m, n = n, run = 2, split = gemm.program.target.wave == 32 and 10 or 8 }
    end
  end
end

-- Each rung is { name, step, tile, up_to }. A rung whose range the ones before it cover is left out.
local function ladder(gemm)
  local target, n = gemm.program.target, gemm.gemm.n
  local waves = 256 // target.wave
  local rows = n >= 16 * target.units and 4 or n >= 4 * target.units and 2 or 1
  local rungs = {
    { "vector", Gemm.vector_step, { m = 2, rows = rows, waves = waves, split = waves }, 2 },
  }
  local function add(...) rungs[#rungs + 1] = { ... } end
  local split_limit = gemm:tokens_to_fill(32, 48, 2)
  if gemm.unit.instruction then
    add("split_few", Gemm.split_step, split_tile(gemm, 16), 16)
    add("split_some", Gemm.split_step, split_tile(gemm, 32), 32)
    add("split", Gemm.split_step, split_tile(gemm, math.min(split_limit, 64)), math.min(split_limit, 64))
    add("split_many", Gemm.split_step, split_tile(gemm, split_limit), split_limit)
  else
    add("split", Gemm.vector_step, { m = 8, rows = 4, waves = waves, split = 2 }, gemm:tokens_to_fill(64, 64, 0.5))
  end
  add("tiled_small", Gemm.tiled_step, gemm:tile(64, 64, 128, 4), gemm:tokens_to_fill(64, 64, 2))
  local large = gemm:tile(128, 128, 64, waves)
  if gemm.unit.instruction and target.lds_bytes >= 96 * 1024 then
    add("tiled", Gemm.tiled_step, large, gemm:tokens_to_fill(128, 128, 2))
    add("tiled_large", Gemm.tiled_step, gemm:tile(128, 256, 128, 8))
  else
    add("tiled", Gemm.tiled_step, large)
  end
  return rungs
end

-- A spec's tile serves every token count past the mat-vec's.
local function with_tile(rungs, gemm, tile)
  local default = gemm:tile(64, 64, 128)
  return { rungs[1], { "tiled", Gemm.tiled_step, sizes.merged(default, tile) } }
end

return function(kernel, target, choices)
  local config = kernel.config
  local program = Program.new(kernel, target)
  local gemm = Gemm.new(program, {
    n = config.n, k = config.k, type = config.dtype, beta = true,
    x = { source = "x", type = config.dtype }, w = { source = "w", type = config.dtype },
    y = { source = "y", type = config.out },
  })

  local rungs, covered = ladder(gemm), 0
  if config.tile then rungs, choices = with_tile(rungs, gemm, config.tile), { vector = choices.vector } end
  for _, rung in ipairs(rungs) do
    local name, step, tile, up_to = table.unpack(rung, 1, 4)
    if not up_to or up_to > covered then
      tile = sizes.merged(tile, choices[name])
      program:variant {
        name = name, max_tokens = up_to, edges = { tile.m }, align = gemm.align, steps = { step(gemm, name, tile) },
      }
      covered = up_to
    end
  end
  if gemm.align then
    local tile = sizes.merged(gemm:tile(32, 32, 128), { unaligned = true })
    local steps = { gemm:tiled_step("unaligned", tile) }
    program:variant { name = "unaligned", min_tokens = 1, edges = { 32 }, steps = steps }
  end
  return program:finish()
end
