-- Lays a tile { m, n, k } out over a block's waves, and says whether it fits the target.
local sizes = require "kernel.sizes"

local tiles = {}

local MAX_SUMS = 128 -- accumulators that leave a lane room for its operands
local MAX_REGISTERS = 224 -- of the 256 that a lane can address; the rest hold addresses
local MAX_UNROLLED = 512 -- a lane's products in one step

-- Adds a matrix unit to the program.
function tiles.include_unit(program, unit)
  program:use("bytes")
  program:include("kernel/pieces.hip.in")
  program:include("prelude/matrix/common.hip.in")
  program:include("kernel/parts.hip.in")
  program:include(unit.template, { unit = unit }, unit.name)
end

-- The most square share for each wave, of about 64 accumulators a lane.
local function spread(tile, unit, target, needs)
  local waves_m, waves_n, wave = 1, 1, target.wave
  local wanted = tile.waves or sizes.clamp(tile.m * tile.n // (wave * 64), 128 // wave, 512 // wave)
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

local function check_lds(bytes, target)
  if bytes > target.lds_bytes then
    return ("it needs %d bytes of LDS, above the limit of %d"):format(bytes, target.lds_bytes)
  end
end

-- A block's waves share the register files of four SIMDs.
local function register_limit(target, waves)
  local file = target.vgprs and target.vgprs.per_simd or 512 * 32 // target.wave
  return math.min(MAX_REGISTERS, file // sizes.ceil_div(waves, 4) - 32)
end

local function check_registers(target, waves, sums, others)
  local threads, limit = waves * target.wave, math.min(register_limit(target, waves), MAX_SUMS + others)
  if sums + others > limit or threads > sizes.MAX_THREADS then
    return ("each of %d threads needs about %d registers, above the limit of %d"):format(threads, sums + others, limit)
  end
end

-- A tile whose weights and tokens both pass through LDS.
local function lay_out_staged(tile, unit, target, needs)
  local bytes = sizes.bytes[unit.type]
  local buffer = (tile.m + tile.n) * tile.k * bytes
  local buffers = tile.buffers or (2 * buffer <= target.lds_bytes and 2 or 1)
  local split = tile.split or 1
  local lds = math.max(buffers * buffer, split > 1 and 4 * split * tile.m * tile.n or 0)
  local problem = check_shape(tile, unit, needs, bytes) or check_lds(lds, target)
  if problem then return nil, problem end

  local waves_m, waves_n = spread(tile, unit, target, needs)
  local waves, chunks = waves_m * waves_n * split, tile.k * bytes // 16
  local threads = waves * target.wave
  -- Streaming holds two sets of fragments, and does a step's other work between two of its products.
  local may_stream = buffers >= 2 and chunks // unit.chunks // split * (tile.m // waves_m // unit.tokens) >= 2
  local length = needs.plain_length or 1
  local copies = may_stream and target.copies and length % tile.k == 0
    and (target.copies == "in_order" or buffers == 2 or buffers > length // tile.k)
    and tile.m * chunks % threads == 0 and tile.n * chunks % threads == 0
  if chunks % (unit.chunks * split) ~= 0 then return nil, ("k does not divide among %d waves"):format(split) end
  if buffers > 2 and not copies then return nil, "over 2 buffers need rows that are copied straight to LDS" end
  local sums = tile.m * tile.n * split // threads
  local in_flight = copies and 0 or math.ceil((tile.n * needs.weights + tile.m * needs.tokens) * tile.k / 4 / threads)
  local fragments = tile.n // waves_n // 16 * (unit.instruction and (unit.repeated and 8 or 4) or 16)
  problem = check_registers(target, waves, sums, in_flight + fragments * (copies and 2 or 1))
  if problem then return nil, problem end
  -- Streaming unrolls a step, and without a matrix instruction a long one overruns AMD's registers.
  if not unit.instruction and target.vendor ~= "nvidia" and sums * tile.k > MAX_UNROLLED then may_stream = false end

  return {
    block = threads, lds = lds, template = "kernel/tile.hip.in", copies = copies, split = split,
    streams = copies or may_stream and sums + in_flight + 2 * fragments + 32 <= register_limit(target, waves),
    type = ("ws_tile<%s<false>, %d, %d, %d, %d, %d, %d, %d, %d, %d>")
      :format(unit.name, bytes, tile.m, tile.n, tile.k, waves_m, waves_n, split, needs.n // 16, buffers),
  }
end

-- A tile whose weights stay in registers. Each wave has 32 rows.
local function lay_out_direct(tile, unit, target, needs)
  local direct, piece, waves = unit.direct, needs.piece, tile.n // 32
  local own_values = piece and tile.k // direct.chunks
  if not piece or not sizes.is_power_of_two(tile.k * tile.n) or waves < 1 or own_values < 16 or own_values > 64 then
    return nil, "its weights cannot stay in registers"
  end
  local depth, chunks = math.max(1, own_values // piece.values), tile.k // 8
  local lds = 2 * tile.m * 16 * (chunks + (direct.tokens == 8 and (chunks - 1) // 8 * 2 or 0) + 1)
  local weights = 2 * direct.w_parts * (depth * piece.words * 3 // 2 + 8)
  local staged = 4 * sizes.ceil_div(tile.m * chunks, waves * target.wave)
  local sums = 32 * tile.m // target.wave
  local problem = check_lds(lds, target) or check_registers(target, waves, sums, weights + staged)
  if problem then return nil, problem end

  local skip, batch = tile.m > 64 and 32 or 16, tile.m > 16 and 2 or 1
  return {
    block = waves * target.wave, lds = lds, template = "kernel/direct.hip.in", direct = true,
    type = ("ws_direct_tile<%s<true>, %s, %d, %d, %d, %d, %d, %d, %d, %d>"):format(unit.name, piece.type,
      tile.m, tile.n, tile.k, waves, needs.n // 16, depth, skip, batch),
  }
end

-- Returns the layout, or nil and the limit that the tile breaks. `needs` has what `n` must be a multiple of, the least
-- `k`, and the bytes per value of the `weights` and the `tokens` in flight. It may have the `plain_length` of rows
-- that need no conversion, and for a direct tile the weights' `piece`: its C `type`, `values` and `words`.
function tiles.lay_out(tile, unit, target, needs)
  local layout, problem = (tile.direct == 1 and lay_out_direct or lay_out_staged)(tile, unit, target, needs)
  return layout and sizes.merged(layout, { m = tile.m, n = tile.n, k = tile.k, resident = tile.resident }), problem
end

-- As lay_out, but adds the tile's code to the program, and refuses the spec where the tile does not fit.
function tiles.require(program, tile, unit, needs)
  local layout, problem = tiles.lay_out(tile, unit, program.target, needs)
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
