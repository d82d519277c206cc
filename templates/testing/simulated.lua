-- The targets that `wavesmith test` simulates where there is no GPU, between commas.
local targets = require "targets"

local PORTABLE = "portable32,portable64"

local function expand(names)
  local chips = {}
  for _, name in ipairs(names) do
    for _, chip in ipairs(name == "jit" and targets.jit or { name }) do chips[#chips + 1] = chip end
  end
  return chips
end

local function runnable(names, key)
  local kept, seen = {}, {}
  for _, name in ipairs(expand(names)) do
    local target = targets.by_name[name]
    if target.vendor ~= "nvidia" and not seen[target[key]] then
      seen[target[key]] = true
      kept[#kept + 1] = name
    end
  end
  return table.concat(kept, ",")
end

-- `asked` is the text of --target, whose every chip is wanted. Of the spec's, one stands for its family.
return function(asked, of_spec, portable)
  if portable then return PORTABLE end
  if asked then return runnable(require("core.target_list").parse(asked), "name") end
  local chips = runnable(of_spec, "family")
  return chips == "" and PORTABLE or chips
end
