-- The time of one launch, from its work, its code and the card.
--
-- These three constants were fitted to an H200's times, and serve every card.
local LATENCY_US = 0.4 -- of a load from memory
local STALL_CYCLES = 4 -- that a wave waits on average between two of its own instructions
local MEMORY_SHARE = 0.88 -- of the peak, which a large copy reaches

local SIMDS = 4 -- of a multiprocessor

-- A wave's trips through its loop, the passes that those make over the weights, and how much of a trip's
-- optional products it does.
local function trips_of(launch, code, waves)
  local per_trip, share = code.full[code.unit], launch.tile_products / waves
  if per_trip == 0 or share == 0 then return (code.trips or 1) * launch.block_tasks, 1, 1 end
  local twice = code.trips and launch.block_tasks == 1 and math.abs(code.trips * per_trip / share - 2) < 0.3
  local passes, least = twice and 2 or 1, code.least[code.unit] / per_trip
  local filled = least < 1 and (launch.issued_products / launch.tile_products - least) / (1 - least) or 1
  return math.max((passes * share - code.rest[code.unit]) / per_trip, 1), passes, filled
end

local function largest(bounds, names)
  local best = names[1]
  for _, name in ipairs(names) do best = bounds[name] > bounds[best] and name or best end
  return best
end

-- Gives { us, bound, bounds_us }, and the passes over the weights.
return function(launch, entry, machine)
  local card, code, block_waves = machine.card, entry.code, math.ceil(entry.block / machine.wave)
  local cycles_per_us = card.ghz * 1e3
  local trips, passes, filled = trips_of(launch, code, launch.blocks * block_waves)
  local function wave_us(cycles)
    local trip = cycles(code.least) + filled * (cycles(code.full) - cycles(code.least))
    return (cycles(code.rest) * launch.block_tasks + trips * trip) / cycles_per_us
  end

  -- The busiest multiprocessor ends last. Where the routing decides the blocks, it has half a block over the mean.
  local mean_blocks = launch.blocks / card.units
  local unit_blocks = launch.busy_share < 1 and math.max(mean_blocks + 0.5, 1) or math.ceil(mean_blocks)
  local simd_waves = math.max(unit_blocks * block_waves / SIMDS, 1)
  local rounds = math.max(unit_blocks / math.max(entry.occupancy * SIMDS // block_waves, 1), 1)

  -- A wave on its own waits for its first load, and then for its instructions or for a load in each trip.
  local alone = wave_us(function(counts)
    local covered = counts.vector_cycles - counts.vector -- by vector instructions that take several cycles
    return machine.cycles(counts) + STALL_CYCLES * counts.instructions - covered
  end)
  local waits = code.is_loop and code.full.loads > 0 and trips * LATENCY_US or 0
  -- Activations come from the cache while they are small beside it.
  local activations = launch.activation_bytes ^ 2 / (launch.activation_bytes + card.cache_mib * 2 ^ 19)
  local bounds = {
    launch = machine.vendor.launch_us,
    issue = simd_waves * wave_us(machine.issue_cycles),
    lds = simd_waves * wave_us(machine.lds_cycles),
    latency = rounds * (LATENCY_US + math.max(alone, waits)),
    memory = (launch.weight_bytes + activations) / (MEMORY_SHARE * card.gbps * 1e3),
    cache = launch.cache_bytes / launch.blocks * unit_blocks / (machine.family.cache_bytes * cycles_per_us),
  }
  -- Work on the units, waiting and traffic overlap in part, so they add as the sides of a box do to its diagonal.
  local working, moving = math.max(bounds.issue, bounds.lds), math.max(bounds.memory, bounds.cache)
  return {
    us = bounds.launch + math.sqrt(working ^ 2 + bounds.latency ^ 2 + moving ^ 2), bounds_us = bounds,
    bound = largest(bounds, { "launch", "issue", "lds", "latency", "memory", "cache" }),
  }, passes
end
