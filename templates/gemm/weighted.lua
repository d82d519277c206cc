-- The variants of a `gemm` whose weights have a format.
local Operand = require "matmul.operands"
local Program = require "kernel.program"
local arithmetic = require "matmul.arithmetic"
local dots = require "matmul.loops.dots"
local matmul = require "matmul"
local near = require "matmul.loops.near"
local schedules = require "matmul.schedules"
local sizes = require "kernel.sizes"

local function result_parameters(program) return program:tensor("y", nil, true), Program.scalar("float", "beta") end

local function vector_lds(w) return arithmetic.vector(w).bytes + near.bytes(near.tables { w }) end

local function vector_steps(product, range)
  local program, w = product.program, product.operands[1]
  local tunable = { name = range.name, tokens = matmul.trial_tokens(range) }
  local schedule = dots.choose(w, product.rows, range.dots, tunable)
  local block, rows = schedule.waves * program.target.wave, schedule.waves * schedule.wave_rows
  local input = { vector = "lds.vector", exact = "x", type = "ws_" .. program.kernel.config.dtype }
  return { program:step {
    name = range.name, template = "gemm/weighted_vector.hip.in", block = block,
    resident = dots.resident(schedule, block), lds = vector_lds(w),
    grid = { { per_token = sizes.ceil_div(product.rows, rows) } },
    env = {
      w = w, rows = rows, wave_rows = schedule.wave_rows, input = input, vector = arithmetic.vector(w),
      near = near.texts(near.tables { w }, block), call = dots.call(w, schedule, schedule.wave_rows, input),
    },
    parameters = { program:tensor("x"), w:parameters(), result_parameters(program) },
  } }
end

local function tile_steps(product, range, allot)
  local program, w = product.program, product.operands[1]
  local tile = matmul.tile(product, range.m, { name = range.name, tokens = range.first and matmul.trial_tokens(range) })
  local rounded, scales = allot(arithmetic.row_bytes(w.length)), tile.arithmetic == "f16" and allot(4)
  local round = arithmetic.round_step(program, "round_" .. tile.arithmetic, {
    type = tile.arithmetic, length = w.length, rows = 1, source = "x", from = program.kernel.config.dtype,
    rounded = rounded, scales = scales,
  })
  local columns = sizes.ceil_div(product.rows, tile.n)
  return { round, program:step {
    name = range.name, template = "gemm/weighted_tile.hip.in", block = tile.block, lds = tile.lds,
    resident = tile.resident, grid = { sizes.tiles(tile.m, columns) },
    env = { w = w, tile = tile, type = tile.type(), run = tile.emit(product, tile), columns = columns },
    parameters = {
      Program.scratch("rounded", rounded), scales and Program.scratch("scales", scales) or {}, w:parameters(),
      Program.tokens, result_parameters(program),
    },
  } }
end

local function add_variant(product, range, variant)
  local allot = Program.allot(0)
  variant.name, variant.max_tokens, variant.edges = range.name, range.up_to, { range.m }
  variant.steps = (range.m and tile_steps or vector_steps)(product, range, allot)
  variant.scratch = range.m and allot()
  product.program:variant(variant)
end

return function(program, gemm)
  local config, target = program.kernel.config, program.target
  local w = Operand.new(program, "w", config.format, config.k)
  local product = { program = program, operands = { w }, rows = config.n, stage = "dense" }
  product.loop = config.batch_invariant and (config.tile and "staged" or "direct") or nil
  program:include("gemm/result.hip.in", { gemm = gemm })

  local has_vector = product.loop ~= "staged" and dots.holds(w) and vector_lds(w) <= target.lds_bytes
  local ranges, unaligned = matmul.weighted_ranges(product, schedules.of(target).weighted_gemm, has_vector, "tiled")
  for _, range in ipairs(ranges) do add_variant(product, range, w:add_conditions {}) end
  if next(w:add_conditions {}) then
    product = sizes.merged(product, { unaligned = true, loop = product.loop or "staged" })
    add_variant(product, unaligned, { min_tokens = 1 })
  end
end
