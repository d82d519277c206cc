-- Split tiles: too small to share anything, so each wave takes a part of k and loads its own fragments.
local limits = require "matmul.loops.limits"
local sizes = require "kernel.sizes"
local units = require "matmul.unit"

local split = {}

local MOST_THREADS, MOST_LOAD_WORDS = 512, 160

local function emit(product, layout)
  units.include(product.program, layout.unit)
  product.program:include("matmul/loops/parts.hip.in")
  local piece = product.operands[1]:piece(layout.unit.type, product).type()
  return render("matmul/loops/split.hip.in", { tile = layout, unit = layout.unit, w_piece = piece })
end

function split.lay_out(product, tile)
  local target, unit = product.program.target, units.of(product)
  if not unit.instruction then return nil, "it needs a matrix instruction" end
  if tile.m < 1 or tile.n < 4 or tile.n % 4 ~= 0 or tile.split < 1 then return nil, "its sizes are too small" end
  local shape = unit.direct
  local x_fragments, w_fragments = sizes.ceil_div(tile.m, shape.tokens), sizes.ceil_div(tile.n, shape.rows)
  local sums = x_fragments * shape.tokens * w_fragments * shape.rows
  local steps = sizes.ceil_div(sizes.ceil_div(product.operands[1].length, product.values), shape.chunks)
  local waves = math.min(tile.split, steps, target.lds_bytes // (4 * sums), MOST_THREADS // target.wave)
  if waves < 1 then return nil, limits.check_lds(target, 4 * sums) end
  local words = 4 * (x_fragments * shape.x_parts + w_fragments * shape.w_parts)
  -- Repeated fragments are large enough to count, where they are converted first.
  local converted = unit.repeated and unit.type ~= product.type and words or 0
  local budget = math.min(MOST_LOAD_WORDS, limits.registers(target, waves) - converted - sums // target.wave)
  local together = budget >= 2 * words and steps > 1 and 2 or 1
  local rounds = sizes.ceil_div(steps, waves * math.max(1, budget // words // together * together))
  local depth = sizes.round_up(sizes.ceil_div(steps, waves * rounds), together)
  waves = math.min(waves, sizes.ceil_div(steps, depth))
  return {
    together = together, depth = depth, split = waves, block = waves * target.wave, lds = 4 * waves * sums, unit = unit,
    emit = emit,
  }
end

return split
