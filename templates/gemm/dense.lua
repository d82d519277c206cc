-- The launches of a product of two plain tensors, for `gemm` and for the router's product inside `moe`.
local Operand = require "matmul.operands"
local Program = require "kernel.program"
local matmul = require "matmul"
local schedules = require "matmul.schedules"
local sizes = require "kernel.sizes"

local Dense = {}
Dense.__index = Dense

-- `gemm` is { n, k, type, x, w, y, beta, bias }. `type` is what is multiplied, the tensors are { source, type }, and
-- `bias` is the source of f32 values to add.
function Dense.new(program, gemm)
  local function operand(name) return Operand.new(program, name, Operand.plain(gemm[name].type), gemm.k, gemm[name]) end
  local x, w, target = operand("x"), operand("w"), program.target
  local values = 16 // math.min(x.format.bytes, w.format.bytes)
  -- Copies to LDS need aligned rows too.
  x.align = (target.copies or not target.unaligned) and gemm.k % values == 0 and 16 or nil
  w.align = x.align
  program:include("gemm/result.hip.in", { gemm = gemm })
  return setmetatable({
    gemm = gemm, conditions = w:add_conditions(x:add_conditions {}),
    product = { program = program, operands = { w }, x = x, type = gemm.type, values = values, rows = gemm.n },
  }, Dense)
end

-- The variants that a table of schedules gives, each { name, row, up_to }.
function Dense:variants(rows)
  local list, decided = {}, {}
  for _, row in ipairs(rows) do
    if not decided[row.name] and matmul.first_fit(self.product, { row }) then
      list[#list + 1] = { name = row.name, row = row, up_to = schedules.limit(row, self.product) }
      decided[row.name] = true
    end
  end
  return list
end

-- The layout of a row, with the choice that is made for `name`.
function Dense:choose(name, row, tokens, unaligned)
  local candidates = schedules.candidates[row.tunes]
  if type(candidates) == "function" then candidates = candidates(sizes.bytes[self.gemm.type]) end
  row = sizes.merged(row)
  row.one_round, row.must_copy = nil, nil -- they only decide among the defaults
  local product = sizes.merged(self.product, { unaligned = unaligned })
  return matmul.choose(product, { row }, { name = name, tokens = tokens, candidates = candidates }), product
end

function Dense:step(name, tile, product)
  local program, gemm = self.product.program, self.gemm
  -- Neighbouring blocks share their loads best, so with few tokens they should differ in those.
  local columns = sizes.ceil_div(gemm.n, tile.n)
  local tokens_first = tile.tokens_first == 1 and columns <= sizes.MAX_GRID_Y
  return program:step {
    name = name, template = "gemm/dense.hip.in", block = tile.block, lds = tile.lds, resident = tile.resident,
    grid = tokens_first and { sizes.tiles(tile.m), columns } or { sizes.tiles(tile.m, columns) },
    env = {
      tile = tile, run = tile.emit(product, tile), columns = columns, tokens_first = tokens_first,
      extra = gemm.bias and "bias" or gemm.beta and "beta" or "0.0f",
    },
    parameters = {
      product.x:parameters(), product.operands[1]:parameters(), gemm.bias and program:tensor("bias", gemm.bias) or {},
      program:tensor("y", gemm.y.source, true), gemm.beta and Program.scalar("float", "beta") or {}, Program.tokens,
    },
  }
end

return Dense
