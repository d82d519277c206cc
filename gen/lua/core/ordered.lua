-- Walks tables in one order on every run: booleans, numbers, then strings, each ascending.
local ordered = {}

local rank = { boolean = 1, number = 2, string = 3 }

local function before(a, b)
  local rank_a, rank_b = rank[type(a)] or 4, rank[type(b)] or 4
  if rank_a ~= rank_b then return rank_a < rank_b end
  if rank_a == 1 then return b and not a end
  return rank_a < 4 and a < b
end

function ordered.keys(t)
  local keys = {}
  for key in next, t do keys[#keys + 1] = key end
  table.sort(keys, before)
  return keys
end

function ordered.pairs(t)
  if type(t) ~= "table" then error("bad argument #1 to 'pairs' (table expected, got " .. type(t) .. ")", 2) end
  local keys, at = ordered.keys(t), 0
  return function()
    repeat at = at + 1 until keys[at] == nil or rawget(t, keys[at]) ~= nil
    return keys[at], rawget(t, keys[at])
  end
end

function ordered.next(t, previous)
  local best
  for key in next, t do
    if (previous == nil or before(previous, key)) and (best == nil or before(key, best)) then best = key end
  end
  return best, rawget(t, best)
end

return ordered
