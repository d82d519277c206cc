-- Direct tiles, whose weights stay in registers.
local arithmetic = require "matmul.arithmetic"
local limits = require "matmul.loops.limits"
local sizes = require "kernel.sizes"
local units = require "matmul.unit"

local direct = {}

local LINE_SHARE_BYTES = 32 -- of a plain row for each lane, so that four lanes ask for a whole cache line
local LEAST_OWN_VALUES, MOST_OWN_VALUES = 16, 128 -- that a lane decodes from each row in a step

function direct.piece(operand, type, unaligned)
  return operand:piece(type, { unaligned = unaligned, values = LINE_SHARE_BYTES // operand.format.bytes })
end

local function emit(product, layout)
  units.include(product.program, layout.unit)
  product.program.uses.f16_tiles = product.program.uses.f16_tiles or layout.arithmetic == "f16"
  product.program.uses.split_tiles = product.program.uses.split_tiles or layout.split > 1
  product.program.uses.copied_tiles = product.program.uses.copied_tiles or layout.copied > 0
  product.program:include("matmul/loops/direct.hip.in")
  return "Tile().run(&lds, count, weight_row, x, token_row, done);"
end

-- Why these operands cannot share a direct tile, or nil.
function direct.problem(operands)
  if operands[1].format.name ~= operands[#operands].format.name then return "a direct tile has one format" end
end

function direct.lay_out(product, tile)
  local target, operands, type = product.program.target, product.operands, tile.arithmetic or "bf16"
  local split, copied = tile.split or 1, tile.copied or 0
  local problem = direct.problem(operands) or type == "f16" and arithmetic.f16_problem(operands)
    or limits.check_powers(tile, { "n", "k", "fragments", "pieces", "batch", "split" })
    or split > 1 and product.program.kernel.config.batch_invariant and "batch_invariant does not split k"
    or copied > 0 and (copied < 2 or not target.scatters) and "its tokens cannot be copied straight to LDS"
  if problem then return nil, problem end
  local unit, piece = units.of(product, type), direct.piece(operands[1], type, product.unaligned)
  local shape, fragments = unit.direct, tile.fragments or 2
  local waves = split * (tile.n // (fragments * shape.rows))
  local own_values, chunks = tile.k // (split * shape.chunks), tile.k // 8
  if waves < 1 or own_values < LEAST_OWN_VALUES or own_values > MOST_OWN_VALUES or chunks > waves * target.wave then
    return nil, ("n = %d and k = %d do not divide among its lanes"):format(tile.n, tile.k)
  end
  local depth = math.max(tile.pieces or 1, own_values // piece.values)
  local lds = math.max(copied, 2) * tile.m * 16 * (chunks + (shape.tokens == 8 and (chunks - 1) // 8 * 2 or 0) + 1)
    + 4 * #(operands[1].format.table or {})
  lds = math.max(lds, 4 * (split - 1) * tile.m * tile.n)
  local weights = fragments * (shape.own_parts * (depth * piece.words * 3 // 2) + 8 * shape.w_parts)
  local tokens = (copied > 0 and 1 or 4) * sizes.ceil_div(tile.m * chunks, waves * target.wave)
  local sums = fragments * shape.rows * tile.m // target.wave
  problem = limits.check_lds(target, lds) or limits.check_registers(target, waves, sums, weights + tokens)
  if problem then return nil, problem end

  local batch = math.min(tile.batch or 2, piece.values // 8, own_values // 8)
  local skip = math.max(tile.skip or 16, shape.tokens)
  return {
    block = waves * target.wave, lds = lds, unit = unit, arithmetic = type, split = split, copied = copied, emit = emit,
    type = function()
      return ("ws_direct_tile<%s<true>, %s, %s>"):format(unit.name, piece.type(), table.concat({
        tile.m, tile.n, tile.k, waves // split, split, #operands, depth, skip, batch, tile.unroll or 1,
        copied > 0 and copied or nil,
      }, ", "))
    end,
  }
end

return direct
