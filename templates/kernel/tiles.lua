-- Lays a tile { m, n, k } out over a block's waves, and says whether it fits the target.
local sizes = require "kernel.sizes"

local tiles = {}

local MAX_SUMS = 128 -- accumulators that leave a lane room for its operands
local MAX_REGISTERS = 224 -- of the 256 that a lane can address; the rest hold addresses

-- Adds a matrix unit to the program.
function tiles.include_unit(program, unit)
  program:use("bytes")
  program:include("kernel/pieces.hip.in")
  program:include("prelude/matrix/common.hip.in")
  program:include(unit.template, { unit = unit }, unit.name)
end

-- The most square share for each wave, of about `sums` accumulators a lane.
local function spread(tile, unit, target, needs)
  local waves_m, waves_n = 1, 1
  local wanted = tile.waves or sizes.clamp(tile.m * tile.n // (target.wave * 64), 128 // target.wave, 512 // target.wave)
  while waves_m * waves_n < wanted do
    local m, n = tile.m // waves_m, tile.n // waves_n
    local halve_m, halve_n = m % (2 * unit.tokens) == 0, n % (2 * needs.n) == 0
    if halve_n and (n >= m or not halve_m) then
      waves_n = 2 * waves_n
    elseif halve_m then
      waves_m = 2 * waves_m
    else
      break
    end
  end
  return waves_m, waves_n
end

local function check_shape(tile, unit, needs, bytes)
  local least_k = math.max(needs.k, unit.chunks * 16 // bytes, 32 // bytes)
  if tile.m % 16 ~= 0 then return ("m = %d must be a multiple of 16"):format(tile.m) end
  if tile.n % needs.n ~= 0 then return ("n = %d must be a multiple of %d"):format(tile.n, needs.n) end
  if not sizes.is_power_of_two(tile.k) or tile.k < least_k then
    return ("k = %d must be a power of two, and at least %d"):format(tile.k, least_k)
  end
end

-- `needs` has what `n` must be a multiple of, the least `k`, and the bytes per value of the `weights` and the
-- `tokens` in flight. With a `plain_length`, rows of that length need no conversion.
-- Returns the layout, or nil and the limit that the tile breaks.
function tiles.lay_out(tile, unit, target, needs)
  local bytes = sizes.bytes[unit.type]
  local problem = check_shape(tile, unit, needs, bytes)
  if problem then return nil, problem end

  local buffer = (tile.m + tile.n) * tile.k * bytes
  local buffers = tile.buffers or (2 * buffer <= target.lds_bytes and 2 or 1)
  if buffers * buffer > target.lds_bytes then
    return nil, ("it needs %d bytes of LDS, above the limit of %d"):format(buffers * buffer, target.lds_bytes)
  end

  local waves_m, waves_n = spread(tile, unit, target, needs)
  if tile.waves_m then waves_m, waves_n = tile.waves_m, waves_m * waves_n // tile.waves_m end
  if waves_n < 1 or tile.m % (waves_m * unit.tokens) ~= 0 or tile.n % (waves_n * needs.n) ~= 0 then
    return nil, ("it does not divide among %d by %d waves"):format(waves_m, waves_n)
  end
  local threads = waves_m * waves_n * target.wave
  local sums = tile.m * tile.n // threads
  local chunks = tile.k * bytes // 16
  local pairs_of_slices = buffers == 2 and chunks // unit.chunks % 2 == 0
  local copies = target.copies and tile.copies ~= 0 and pairs_of_slices and needs.plain_length and needs.plain_length % tile.k == 0
    and tile.m * chunks % threads == 0 and tile.n * chunks % threads == 0
  local in_flight = copies and 0 or math.ceil((tile.n * needs.weights + tile.m * needs.tokens) * tile.k / 4 / threads)
  local fragments = tile.n // waves_n // 16 * (unit.instruction and (unit.repeated and 8 or 4) or 16)
  -- A block's waves share the register files of four SIMDs.
  local file = target.vgprs and target.vgprs.per_simd or 512 * 32 // target.wave
  local limit = math.min(MAX_REGISTERS, file // sizes.ceil_div(waves_m * waves_n, 4) - 32)
  if sums > MAX_SUMS or sums + in_flight + fragments > limit or threads > sizes.MAX_THREADS then
    return nil, ("each of %d threads needs about %d registers, above the limit of %d")
      :format(threads, sums + in_flight + fragments, math.min(limit, MAX_SUMS + in_flight + fragments))
  end
  -- Streaming holds two sets of fragments, which swap after each slice of k.
  local streams = copies or pairs_of_slices and sums + in_flight + 2 * fragments + 32 <= limit

  return {
    m = tile.m, n = tile.n, k = tile.k, block = threads, lds = buffers * buffer, resident = tile.resident,
    streams = streams, copies = copies, template = "kernel/tile.hip.in",
    type = ("ws_tile<%s<false>, %d, %d, %d, %d, %d, %d, %d, %d, %d>")
      :format(unit.name, bytes, tile.m, tile.n, tile.k, waves_m, waves_n, needs.n // 16, buffers, tile.slack or copies and 10 or 2),
  }
end

-- The same for a direct tile, whose `needs` also has the weights' `piece`: its C type, `values` and `words`.
function tiles.lay_out_direct(tile, unit, target, needs)
  local direct, piece = unit.direct, needs.piece
  local waves = tile.waves or tile.n // 32
  if tile.n % (waves * needs.n) ~= 0 or tile.k < 16 * direct.chunks or tile.k > 64 * direct.chunks then
    return nil, ("it does not divide among %d waves"):format(waves)
  end
  local depth = math.max(tile.depth or 1, tile.k // direct.chunks // piece.values)
  local chunks = tile.k // 8
  local lds = 2 * tile.m * 16 * (chunks + (direct.tokens == 8 and (chunks - 1) // 8 * 2 or 0) + 1)
  if lds > target.lds_bytes then
    return nil, ("it needs %d bytes of LDS, above the limit of %d"):format(lds, target.lds_bytes)
  end
  return {
    m = tile.m, n = tile.n, k = tile.k, block = waves * target.wave, lds = lds, resident = tile.resident,
    direct = true, template = "kernel/direct.hip.in",
    type = ("ws_direct_tile<%s<true>, %s, %d, %d, %d, %d, %d, %d, %d, %d, %d>"):format(
      unit.name, piece.type, tile.m, tile.n, tile.k, waves, needs.n // 16, depth, tile.ahead or 8, tile.skip or 16, tile.batch or 2),
  }
end

-- As lay_out, but adds the tile's code to the program, and refuses the spec where the tile does not fit.
function tiles.require(program, tile, unit, needs)
  local layout, problem = (tile.direct == 1 and tiles.lay_out_direct or tiles.lay_out)(tile, unit, program.target, needs)
  if not layout then
    program.kernel.fail("tile", ("tile { m = %d, n = %d, k = %d } does not fit %s: %s")
      :format(tile.m, tile.n, tile.k, program.target.name, problem))
  end
  tiles.include_unit(program, unit)
  program:include(layout.template)
  if layout.copies then
    program:use("copies")
    program:include("kernel/copier.hip.in")
  end
  return layout
end

return tiles
