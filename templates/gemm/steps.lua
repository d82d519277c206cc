-- The launches of one matrix product, for the `gemm` operation and for the router's product inside `moe`.
local Program = require "kernel.program"
local matrix_unit = require "prelude.matrix"
local sizes = require "kernel.sizes"
local tiles = require "kernel.tiles"

local Gemm = {}
Gemm.__index = Gemm

-- `gemm` is { n, k, type, x, w, y, beta, bias }. `type` is what is multiplied, the operands are
-- { source, type }, and `bias` is the source of f32 values to add.
function Gemm.new(program, gemm)
  local self = setmetatable({ program = program, gemm = gemm, unit = matrix_unit(program.target, gemm.type) }, Gemm)
  local x_bytes, w_bytes = sizes.bytes[gemm.x.type], sizes.bytes[gemm.w.type]
  self.values = 16 // math.min(x_bytes, w_bytes)
  self.pieces = sizes.ceil_div(gemm.k, self.values)
  self.needs = { n = 16, k = self.values, weights = w_bytes, tokens = x_bytes }
  -- What the fast loads ask of the operands, where the target has no wide loads at any address or copies to LDS.
  if (program.target.copies or not program.target.unaligned) and gemm.k % self.values == 0 then
    self.align = { [gemm.x.source] = 16, [gemm.w.source] = 16 }
  end
  program:use("bytes")
  program:include("kernel/pieces.hip.in")
  if gemm.y.type == "i32" then program:include("gemm/integer.hip.in") end
  program:include("gemm/result.hip.in", { gemm = gemm })
  return self
end

local function step(self, name, template, tile, entry)
  local program, gemm = self.program, self.gemm
  local type = entry.operands or self.unit.type
  local function piece(operand)
    local align = self.align and not tile.unaligned and 16 or sizes.bytes[operand.type]
    return ("ws_plain<ws_%s, ws_%s, %d, WS_GEMM_K, %d>"):format(operand.type, type, self.values, align)
  end
  -- Neighbouring blocks share their loads best, so with few tokens they should differ in those.
  local columns = sizes.ceil_div(gemm.n, tile.n)
  local tokens_first = tile.tokens_first == 1 and columns <= sizes.MAX_GRID_Y
  return program:step {
    name = name, template = template, block = entry.block, lds = entry.lds, resident = entry.resident,
    grid = tokens_first and { sizes.tiles(tile.m), columns } or { sizes.tiles(tile.m, columns) },
    env = {
      tile = tile, unit = self.unit, type = type, x_piece = piece(gemm.x), w_piece = piece(gemm.w),
      origin = render("gemm/origin.hip.in", { tile = tile, columns = columns, tokens_first = tokens_first }),
      extra = gemm.bias and "bias" or gemm.beta and "beta" or "0.0f",
    },
    parameters = {
      program:tensor("x", gemm.x.source), program:tensor("w", gemm.w.source),
      gemm.bias and program:tensor("bias", gemm.bias) or {}, program:tensor("y", gemm.y.source, true),
      gemm.beta and Program.scalar("float", "beta") or {}, Program.tokens,
    },
  }
end

-- `tile` is { m, rows, waves, split }: a wave has m tokens by `rows` rows, and up to `split` of the block's
-- waves share k.
function Gemm:vector_step(name, tile)
  local wave = self.program.target.wave
  local split = math.min(tile.split, tile.waves, sizes.power_below(self.pieces // wave))
  local words = (tile.m * self.needs.tokens + tile.rows * self.needs.weights) * self.values // 4
  tile = sizes.merged(tile, {
    split = split, n = tile.waves // split * tile.rows,
    depth = sizes.clamp(48 // words, 1, sizes.ceil_div(self.pieces, split * wave)),
  })
  return step(self, name, "gemm/vector.hip.in", tile, {
    operands = self.gemm.type:find("^fp8") and "f16" or self.gemm.type,
    block = tile.waves * wave, lds = 4 * split * tile.m * tile.n,
  })
end

-- `tile` is { m, n, split }.
function Gemm:split_step(name, tile)
  local target, unit = self.program.target, self.unit
  tiles.include_unit(self.program, unit)
  local direct = unit.direct
  local x_fragments, w_fragments = sizes.ceil_div(tile.m, direct.tokens), sizes.ceil_div(tile.n, 16)
  local sums = x_fragments * direct.tokens * w_fragments * 16
  local steps = sizes.ceil_div(self.pieces, direct.chunks)
  local split = math.min(tile.split, steps, target.lds_bytes // (4 * sums), sizes.MAX_THREADS // target.wave)
  local words = 4 * (x_fragments * direct.x_parts + w_fragments * direct.w_parts)
  -- Repeated fragments are large enough to count, where they are converted first.
  local converted = unit.repeated and unit.type ~= self.gemm.type and words or 0
  local registers = math.min(256, target.vgprs.per_simd // sizes.ceil_div(split, 4)) - converted
  local budget = math.min(160, registers - 32 - sums // target.wave)
  local run = budget >= 2 * words and steps > 1 and 2 or 1
  local rounds = sizes.ceil_div(steps, split * math.max(1, budget // words // run * run))
  local depth = sizes.round_up(sizes.ceil_div(steps, split * rounds), run)
  tile = sizes.merged(tile, { run = run, depth = depth, split = math.min(split, sizes.ceil_div(steps, depth)) })
  return step(self, name, "gemm/split.hip.in", tile, {
    block = tile.split * target.wave, lds = 4 * tile.split * sums,
  })
end

local function needs_of(self, tile)
  local gemm = self.gemm
  local plain = gemm.x.type == self.unit.type and gemm.w.type == self.unit.type and not tile.unaligned
  return sizes.merged(self.needs, { plain_length = plain and gemm.k or nil })
end

-- `tile` is { m, n, k }, and may have what kernel/tiles.lua reads.
function Gemm:tiled_step(name, tile)
  local layout = tiles.require(self.program, tile, self.unit, needs_of(self, tile))
  layout.unaligned, layout.tokens_first = tile.unaligned, tile.tokens_first
  return step(self, name, "gemm/tiled.hip.in", layout, layout)
end

-- Whether such a tile fits, with its rows copied straight to LDS.
function Gemm:copies(tile)
  local layout = tiles.lay_out(tile, self.unit, self.program.target, needs_of(self, tile))
  return layout and layout.copies
end

-- The tile with `row_bytes` of k at a step.
function Gemm:tile(m, n, row_bytes, waves)
  local k = math.max(row_bytes // sizes.bytes[self.unit.type], self.values)
  return { m = m, n = n, k = k, waves = waves }
end

-- A tile of m by n whose waves share k, with as many steps on their way to LDS as it holds. Nil where none fits.
function Gemm:deep_tile(m, n)
  local waves, slice_bytes = sizes.ceil_div(m, 32), 32 * self.unit.chunks
  for _, row_bytes in ipairs { m + n <= 64 and 512 or 256, 256, 128 } do
    local tile = self:tile(m, n, row_bytes, waves)
    tile.split, tile.tokens_first = math.min(row_bytes // slice_bytes, m * n < 4096 and 8 or 2), 1
    tile.buffers = math.min(8, self.gemm.k // tile.k + 1, self.program.target.lds_bytes // ((m + n) * row_bytes))
    if self:copies(tile) then return tile end
  end
end

-- The token count at which tiles of m by n give each multiprocessor `share` blocks.
function Gemm:tokens_to_fill(m, n, share)
  return m * math.max(1, math.floor(share * self.program.target.units / sizes.ceil_div(self.gemm.n, n)))
end

return Gemm
