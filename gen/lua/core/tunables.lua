-- A kernel's tunables, with each candidate as a sorted list of { key, value }, for gen/tunables.c.
local errors = require "core.errors"
local operations = require "core.operations"
local targets = require "targets"

local function as_list(candidate)
  local list = {}
  for key, value in pairs(candidate) do
    list[#list + 1] = { key = key, value = assert(math.tointeger(value), "a candidate holds only integers") }
  end
  return list
end

return function(spec, kernel_name, target_name)
  local kernel = spec.find(kernel_name)
  local target = targets.by_name[target_name] or errors.refuse("unknown target %s", errors.show(target_name))
  local result = {}
  local choices = (spec.tuning[kernel.name] or {})[target.name]
  for index, tunable in ipairs(operations.by_name[kernel.operation].tunables(kernel, target, choices)) do
    result[index] = { name = tunable.name, tokens = tunable.tokens, candidates = {} }
    for i, candidate in ipairs(tunable.candidates) do result[index].candidates[i] = as_list(candidate) end
  end
  return result
end
