-- Chooses the tile of one grouped product.
local matrix_unit = require "prelude.matrix"
local sizes = require "kernel.sizes"
local tiles = require "kernel.tiles"

local function needs_of(matrices, unit, unaligned)
  local needs = { n = 16 * #matrices, k = 32, weights = 0, tokens = 2 }
  for _, matrix in ipairs(matrices) do
    needs.k = math.max(needs.k, matrix:least_step())
    needs.weights = needs.weights + 4 * matrix:piece_words("bf16") / matrix:piece_values("bf16") / #matrices
  end
  -- A direct tile needs one format, and lanes that do not repeat each other's weights.
  local last = matrices[#matrices]
  if unit.direct and not unit.repeated and matrices[1].format == last.format and not (unaligned and last.aligns) then
    needs.piece = {
      type = last:piece_type("bf16", false, true),
      values = last:piece_values("bf16", true), words = last:piece_words("bf16", true),
    }
  end
  return needs
end

-- The tiles that suit `m` tokens, best first. In a staged one, every thread should have a piece to decode.
local function candidates(target, unit, needs, m)
  local list = {}
  if needs.piece then
    local short, long = 16 * unit.direct.chunks, 32 * unit.direct.chunks
    local n = m > 64 and 256 or 128
    if m <= 64 or needs.piece.values == 32 then
      list[1] = { n = n, k = long, direct = 1, resident = m <= 16 and needs.piece.words <= 12 and 3 or nil }
    end
    list[#list + 1] = { n = n, k = short, direct = 1 }
  end
  -- A small register file overlaps two small blocks better than it runs one large one.
  if unit.instruction and target.wave == 32 and target.vgprs.per_simd <= 512 then
    list[#list + 1] = { n = 128, k = math.max(needs.k, 64), waves = 4, buffers = 1, resident = 2 }
  end
  for _, n in ipairs { 128, 64, 32 } do
    local waves = math.min(n // needs.n, 4) * (m > 64 and 2 or 1)
    list[#list + 1] = { n = n, k = math.max(needs.k, 64), waves = waves, buffers = 1 }
  end
  return list
end

-- Returns the layout for `m` tokens by the rows of `matrices`. `rung.tile` is the spec's, and `choice` the tuner's.
return function(program, matrices, m, rung, choice)
  local unit = matrix_unit(program.target, "bf16")
  local needs, tile = needs_of(matrices, unit, rung.unaligned), nil
  if rung.tile or choice and choice.direct == 0 then needs.piece = nil end
  for _, candidate in ipairs(candidates(program.target, unit, needs, m)) do
    tile = sizes.merged(candidate, { m = m })
    if tiles.lay_out(tile, unit, program.target, needs) then break end
  end
  tile = rung.tile and { m = m, n = rung.tile.n or tile.n, k = rung.tile.k or tile.k } or sizes.merged(tile, choice)
  if tile.direct ~= 1 and sizes.is_power_of_two(tile.k) then tile.k = math.max(tile.k, needs.k) end
  return tiles.require(program, tile, unit, needs)
end
