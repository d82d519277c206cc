-- What a block may take of a chip. Each check returns the limit that is broken, or nil.
local sizes = require "kernel.sizes"

local limits = {}

local MAX_SUMS = 128 -- accumulators that leave a lane room for its operands
local LANE_REGISTERS, ADDRESS_REGISTERS, SIMDS = 256, 32, 4
local PORTABLE_FILE_WORDS = 16384 -- the smallest register file of a SIMD

-- The registers that a lane has for data, when a block's waves share a multiprocessor.
function limits.registers(target, waves)
  local file = target.vgprs and target.vgprs.per_simd or PORTABLE_FILE_WORDS // target.wave
  return math.min(LANE_REGISTERS, file // sizes.ceil_div(waves, SIMDS)) - ADDRESS_REGISTERS
end

function limits.check_registers(target, waves, sums, others)
  local threads, limit = waves * target.wave, math.min(limits.registers(target, waves), MAX_SUMS + others)
  if sums + others > limit or threads > sizes.MAX_THREADS then
    return ("each of %d threads needs about %d registers, above the limit of %d"):format(threads, sums + others, limit)
  end
end

function limits.check_lds(target, bytes)
  if bytes > target.lds_bytes then
    return ("it needs %d bytes of LDS, above the limit of %d"):format(bytes, target.lds_bytes)
  end
end

-- `names` are the fields of `schedule` that must be powers of two, where it has them.
function limits.check_powers(schedule, names)
  for _, name in ipairs(names) do
    if schedule[name] and not sizes.is_power_of_two(schedule[name]) then
      return ("%s = %d must be a power of two"):format(name, schedule[name])
    end
  end
end

return limits
