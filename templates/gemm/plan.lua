local Dense = require "gemm.dense"
local Program = require "kernel.program"
local matmul = require "matmul"
local schedules = require "matmul.schedules"
local sizes = require "kernel.sizes"
local weighted = require "gemm.weighted"

local DEFAULT_TILE = { m = 64, n = 64, k_bytes = 128 } -- where a spec's `tile` leaves a size out

local function add_dense_variants(program, gemm)
  local config, tables, dense = program.kernel.config, schedules.of(program.target), Dense.new(program, gemm)
  local list = dense:variants(config.batch_invariant and tables.invariant_gemm or tables.gemm)
  -- A spec's `tile` serves every token count past the dots loop's.
  if config.tile then list = config.batch_invariant and { { name = "tiled" } } or { list[1], { name = "tiled" } } end
  for _, range in ipairs(matmul.ranges(program, list, true)) do
    local tile, product
    if range.row then
      tile, product = dense:choose(range.name, range.row, matmul.trial_tokens(range))
    else
      local default = matmul.lay_out(dense.product, sizes.merged(DEFAULT_TILE, { loop = "staged" }))
      tile, product = matmul.given_tile(dense.product, config.tile, default), dense.product
    end
    program:variant(sizes.merged(dense.conditions, {
      name = range.name, max_tokens = range.up_to, edges = { tile.m },
      steps = { dense:step(range.name, tile, product) },
    }))
  end
  if next(dense.conditions) then
    local steps = { dense:step("unaligned", dense:choose("unaligned", tables.unaligned_gemm, nil, true)) }
    program:variant { name = "unaligned", min_tokens = 1, edges = { tables.unaligned_gemm.m }, steps = steps }
  end
end

return function(kernel, target, choices)
  local config, program = kernel.config, Program.new(kernel, target, choices)
  local gemm = {
    n = config.n, k = config.k, type = config.dtype, beta = true,
    x = { source = "x", type = config.dtype }, w = { source = "w", type = config.dtype },
    y = { source = "y", type = config.out },
  }
  if config.out == "i32" then program:include("gemm/integer.hip.in") end
  (config.format and weighted or add_dense_variants)(program, gemm)
  return program:finish()
end
