-- Staged tiles, whose weights and tokens both pass through LDS.
local limits = require "matmul.loops.limits"
local sizes = require "kernel.sizes"
local units = require "matmul.unit"

local staged = {}

local SUMS_PER_LANE = 64
local MAX_UNROLLED = 512 -- a lane's products in one step, where it has no matrix instruction

-- What the operands ask of a tile: what `n` must be a multiple of, the least `k`, the bytes per value of the `weights`
-- and the `tokens` in flight, and whether the rows are `copyable` as they are.
local function needs_of(product, unit)
  local operands, x = product.operands, product.x
  local needs = { n = 16 * #operands, k = product.values or 32, weights = 0, tokens = x and x.format.bytes or 2 }
  for _, operand in ipairs(operands) do
    local piece = operand:piece(unit.type, product)
    needs.k = math.max(needs.k, piece.values * (operand.format.woven and 2 or 1))
    needs.weights = needs.weights + 4 * piece.words / piece.values / #operands
  end
  needs.copyable = x and x.format.name == unit.type and operands[1].format.name == unit.type and not product.unaligned
  return needs
end

-- The most square share for each wave.
local function spread(tile, unit, wave, needs)
  local waves_m, waves_n = 1, 1
  local wanted = tile.waves or tile.threads and tile.threads // wave
    or sizes.clamp(tile.m * tile.n // (wave * SUMS_PER_LANE), 128 // wave, 512 // wave)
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
  if tile.m < 16 or tile.m % 16 ~= 0 then return ("m = %d must be a multiple of 16"):format(tile.m) end
  if tile.n < 16 or tile.n % needs.n ~= 0 then return ("n = %d must be a multiple of %d"):format(tile.n, needs.n) end
  if not sizes.is_power_of_two(tile.k) or tile.k < least_k then
    return ("k = %d must be a power of two, and at least %d"):format(tile.k, least_k)
  end
end

-- The schedule with its sizes in values, and its bounds turned into numbers.
local function settled(product, schedule, unit, needs)
  local tile, bytes = sizes.merged(schedule), sizes.bytes[unit.type]
  tile.k = tile.k or math.max(tile.k_bytes // bytes, needs.k)
  if not product.x and sizes.is_power_of_two(tile.k) then tile.k = math.max(tile.k, needs.k) end
  local fitting = product.program.target.lds_bytes // math.max(1, (tile.m + tile.n) * tile.k * bytes)
  tile.buffers = tile.buffers or sizes.clamp(fitting, 1, 2)
  if tile.most_buffers and not schedule.buffers then
    local steps = product.operands[1].length // math.max(1, tile.k)
    tile.buffers = sizes.clamp(math.min(fitting, steps + 1), 1, tile.most_buffers)
  end
  tile.split = tile.split or sizes.clamp(tile.k * bytes // (32 * unit.chunks), 1, tile.most_split or 1)
  return tile
end

-- Adds the tile's code to the program, and returns the text that runs it (see staged_run.hip.in).
local function emit(product, layout)
  local program = product.program
  units.include(program, layout.unit)
  program:include("matmul/loops/parts.hip.in")
  program:include("matmul/loops/staged.hip.in")
  program:include(layout.copies and "matmul/loops/copier.hip.in" or "matmul/loops/mover.hip.in")
  program.uses[layout.streams and "tile_stream" or "tile_run"] = true
  program.uses.tile_parts = program.uses.tile_parts or layout.split > 1
  return render("matmul/loops/staged_run.hip.in", { product = product, tile = layout })
end

function staged.lay_out(product, schedule)
  if schedule.arithmetic == "f16" then return nil, "only direct tiles multiply in f16" end
  local target, unit = product.program.target, units.of(product)
  local needs, bytes, length = needs_of(product, unit), sizes.bytes[unit.type], product.operands[1].length
  local tile = settled(product, schedule, unit, needs)
  local buffers, split = tile.buffers, tile.split
  local lds = math.max(buffers * (tile.m + tile.n) * tile.k * bytes, split > 1 and 4 * split * tile.m * tile.n or 0)
  local problem = check_shape(tile, unit, needs, bytes) or limits.check_lds(target, lds)
    or limits.check_powers(tile, { "split" }) or buffers < 1 and "it needs a buffer"
    or split > 1 and (not product.x or product.program.kernel.config.batch_invariant) and "its waves cannot share k"
  if problem then return nil, problem end

  local waves_m, waves_n = spread(tile, unit, target.wave, needs)
  local waves, chunks = waves_m * waves_n * split, tile.k * bytes // 16
  local threads = waves * target.wave
  -- Streaming holds two sets of fragments, and does a step's other work between two of its products.
  local may_stream = product.x and buffers >= 2
    and chunks // unit.chunks // split * (tile.m // waves_m // unit.tokens) >= 2
  local copies = may_stream and target.copies and needs.copyable and length % tile.k == 0
    and (target.copies == "in_order" or buffers == 2 or buffers > length // tile.k)
    and tile.m * chunks % threads == 0 and tile.n * chunks % threads == 0
  if chunks % (unit.chunks * split) ~= 0 then return nil, ("k does not divide among %d waves"):format(split) end
  if (buffers > 2 or tile.must_copy) and not copies then return nil, "its rows cannot be copied straight to LDS" end
  local sums = tile.m * tile.n * split // threads
  local in_flight = copies and 0 or math.ceil((tile.n * needs.weights + tile.m * needs.tokens) * tile.k / 4 / threads)
  local fragments = tile.n // waves_n // 16 * (unit.instruction and (unit.repeated and 8 or 4) or 16)
  problem = limits.check_registers(target, waves, sums, in_flight + fragments * (copies and 2 or 1))
  if problem then return nil, problem end
  if not unit.instruction and not target.unrolls_freely and sums * tile.k > MAX_UNROLLED then may_stream = false end

  return {
    k = tile.k, split = split, block = threads, lds = lds, copies = copies, unit = unit, emit = emit,
    arithmetic = "bf16",
    streams = copies or may_stream and sums + in_flight + 2 * fragments + 32 <= limits.registers(target, waves),
    type = function()
      return ("ws_staged_tile<%s<false>, %d, %d, %d, %d, %d, %d, %d, %d, %d>")
        :format(unit.name, bytes, tile.m, tile.n, tile.k, waves_m, waves_n, split, #product.operands, buffers)
    end,
  }
end

return staged
