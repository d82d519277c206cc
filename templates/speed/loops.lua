-- Follows a wave through a function, and finds its hottest loop. The data decide many branches, so the wave is taken
-- to go the way that multiplies the most, then that stores its results, and then the shortest way. In the loop
-- that multiplies it also fetches and stages all that it can, which only the last trip leaves out.
local counts = require "speed.counts"

-- A loop with less than this share of the way's products, or of its instructions where there are none, is not the work.
local LEAST_SHARE = 0.25

-- Every node counts once, and a loop as often as it runs.
local function all_of(region)
  local sum = counts.new()
  for _, node in ipairs(region) do counts.add(sum, node.counts or all_of(node), node.trips or 1) end
  return sum
end

-- The way through a region whose `merits` are the highest, in their order: { counts, node, next }.
local function best_way(region, is_loop, merits)
  local function is_better(a, b)
    for _, merit in ipairs(merits) do
      local x, y = merit(a.counts), merit(b.counts)
      if x ~= y then return x > y end
    end
    return false
  end
  local ways = {}
  local function way_from(node)
    if ways[node] ~= nil then return ways[node] end
    local best = (is_loop and node.closes or not is_loop and #node.exits == 0) and { counts = counts.new() }
    for _, exit in ipairs(node.exits) do
      local way = way_from(exit)
      if way and (not best or is_better(way, best)) then best = way end
    end
    local own = best and (node.counts or best_way(node, true, merits).counts)
    local sum = best and counts.add(counts.new(best.counts), own, node.trips or 1)
    if sum and not node.counts then sum.inner_loops = sum.inner_loops + 1 end
    ways[node] = best and { counts = sum, node = node, next = best }
    return ways[node]
  end
  return way_from(region.head)
end

local function stores_any(sum) return math.min(sum.stores, 1) end

-- The count that holds a function's real multiply-adds.
local function unit_of(all, multiplies)
  if not multiplies then return "none" end
  return all.matrix_products > 0 and "matrix_products" or all.dot_products > 0 and "dot_products" or "fused_products"
end

-- Gives these of a function's tree. `multiplies` says whether it takes a matrix.
--
-- unit         the count that holds its multiply-adds
-- is_loop      whether one loop does the work. If not, the whole function stands for a trip
-- trips        of that loop, if they are constant
-- full, least  a trip with all its products, and one that passes over all that it can, as a nearly empty tile does
-- every        the loop with each of its branches taken once
-- rest         all that lies outside the loop
return function(tree, multiplies)
  local unit = unit_of(all_of(tree), multiplies)
  local function most(key) return function(sum) return sum[key] end end
  local function fewest(key) return function(sum) return -sum[key] end end
  -- Beside the products, a loop is a rare path, such as one that mends the sums of outliers.
  local shortest, loopless = fewest("instructions"), fewest("inner_loops")
  local busiest = multiplies and { most(unit), stores_any, loopless, most("stores"), shortest }
    or { stores_any, shortest }
  local whole, measure = best_way(tree, false, busiest), multiplies and unit or "instructions"

  local loop, counted, work, way = nil, nil, LEAST_SHARE * whole.counts[measure], whole
  while way.node do
    local trip = not way.node.counts and best_way(way.node, true, busiest).counts
    -- A loop with no constant count may run any number of times.
    local its_work = trip and trip[measure] * (way.node.trips or 1 / LEAST_SHARE)
    if trip and its_work > work then loop, counted, work = way.node, trip, its_work end
    way = way.next
  end
  if not loop then
    local once = whole.counts
    return { unit = unit, is_loop = false, full = once, least = once, every = once, rest = counts.new() }
  end
  local function trip_with(products)
    local merits = { products, loopless, most("lds_written"), most("loads"), most("stores"), shortest }
    return multiplies and best_way(loop, true, merits).counts or counted
  end
  local full, least = trip_with(most(unit)), trip_with(fewest(unit))
  return {
    unit = unit, is_loop = true, trips = loop.trips, full = full, least = least[unit] > 0 and least or full,
    every = all_of(loop), rest = counts.add(counts.new(whole.counts), counted, -(loop.trips or 1)),
  }
end
