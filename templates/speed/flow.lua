-- A function's control flow, as a tree. A region is a list of nodes with the node `head` at its entrance. A node is a
-- run of instructions with its `counts`, or a loop, which is a region itself and has `trips` if they are constant.
-- `exits` lists the nodes of its region that follow a node, and `closes` marks those that start the next trip.
local counts = require "speed.counts"

-- Runs of instructions without a branch, in address order, each { first, last, counts, after, before }.
local function blocks_of(code, price)
  local targets, blocks, by_label = {}, {}, {}
  for _, instruction in ipairs(code) do targets[instruction.jumps_to or false] = true end
  for i, instruction in ipairs(code) do
    if i == 1 or code[i - 1].jumps_to or code[i - 1].ends or instruction.label and targets[instruction.label] then
      blocks[#blocks + 1] = { first = i, counts = counts.new(), after = {}, before = {} }
      by_label[instruction.label or false] = blocks[#blocks]
    end
    local block = blocks[#blocks]
    block.last, block.counts.instructions = i, block.counts.instructions + 1
    counts.add(block.counts, price(instruction), 1)
  end
  local function join(from, to)
    if to then from.after[#from.after + 1], to.before[#to.before + 1] = to, from end
  end
  for i, block in ipairs(blocks) do
    local last = code[block.last]
    join(block, not last.ends and blocks[i + 1])
    join(block, last.jumps_to and by_label[last.jumps_to])
  end
  return blocks
end

local function set_of(blocks)
  local set = {}
  for _, block in ipairs(blocks) do set[block] = true end
  return set
end

local function filter(blocks, keep)
  local kept = {}
  for _, block in ipairs(blocks) do kept[#kept + 1] = keep(block) and block or nil end
  return kept
end

-- The blocks of `region` that one or more steps in `direction` lead to.
local function reached(start, direction, region)
  local seen, waiting = {}, { start }
  while #waiting > 0 do
    for _, block in ipairs(table.remove(waiting)[direction]) do
      if region[block] and not seen[block] then seen[block], waiting[#waiting + 1] = true, block end
    end
  end
  return seen
end

-- The outermost loops among `blocks`, each a list of blocks with its entrance `head`.
local function loops_in(blocks)
  local region, taken, found = set_of(blocks), {}, {}
  for _, start in ipairs(blocks) do
    local later = not taken[start] and reached(start, "after", region)
    if later and later[start] then
      local earlier = reached(start, "before", later)
      local loop = filter(blocks, function(block) return earlier[block] end)
      for _, block in ipairs(loop) do
        taken[block] = true
        local entrances = filter(block.before, function(from) return not earlier[from] end)
        if #entrances > 0 then loop.head = loop.head or block end
      end
      loop.head, found[#found + 1] = loop.head or start, loop
    end
  end
  return found
end

-- How often a loop runs, where a register steps by a constant until it equals one. It starts at 0 unless it is set.
local function trips_of(loop, code, counter)
  local facts, order = { sets = {}, adds = {}, compares = {} }, {}
  local function note(first, last, inside)
    for i = first, last do
      local kind, register, constant = counter(code[i])
      if kind and inside == (kind ~= "sets") then facts[kind][register], order[#order + 1] = constant, register end
    end
  end
  note(1, loop[1].first - 1, false)
  for _, block in ipairs(loop) do note(block.first, block.last, true) end
  for i = #order, 1, -1 do
    local step, last, first = facts.adds[order[i]], facts.compares[order[i]], facts.sets[order[i]] or 0
    local trips = step and step ~= 0 and last and math.tointeger((last - first) / step)
    if trips and trips >= 1 and trips < 1 << 16 then return trips end
  end
end

-- `head` is the first block. In a loop, the edges back to it close a trip and are no part of the region.
local function region_of(blocks, head, is_loop, code, counter)
  local region, node_of = {}, {}
  for _, loop in ipairs(loops_in(filter(blocks, function(block) return not is_loop or block ~= head end))) do
    local node = region_of(loop, loop.head, true, code, counter)
    node.exits, region[#region + 1] = {}, node
    for _, block in ipairs(loop) do node_of[block] = node end
  end
  local own = filter(blocks, function(block) return not node_of[block] end)
  region.trips = is_loop and trips_of(own, code, counter) or nil
  for _, block in ipairs(own) do
    node_of[block] = { counts = block.counts, exits = {} }
    region[#region + 1] = node_of[block]
  end
  for _, block in ipairs(blocks) do
    local node = node_of[block]
    for _, to in ipairs(block.after) do
      if is_loop and to == head then
        node.closes = true
      elseif node_of[to] and node_of[to] ~= node then
        node.exits[#node.exits + 1] = node_of[to]
      end
    end
  end
  region.head = node_of[head]
  return region
end

-- `price(instruction)` gives its counts, and `counter(instruction)` what it does to a loop's counter.
return function(code, price, counter)
  local blocks = blocks_of(code, price)
  return region_of(blocks, blocks[1], false, code, counter)
end
