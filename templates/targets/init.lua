-- Every target by name, and `names` in a fixed order. Templates ask a target for a capability; only this
-- folder knows chips.
local families = require "targets.families"

local targets = { by_name = {}, names = {}, jit = {} }

for _, family in ipairs(families) do
  local chips = {}
  for _, chip in ipairs(family.chips) do
    if family.vendor ~= "any" then chips[#chips + 1] = chip.name end
  end
  for _, chip in ipairs(family.chips) do
    local target = {}
    for key, value in pairs(family) do target[key] = value end
    for key, value in pairs(chip) do target[key] = value end
    target.chips = chips
    targets.by_name[chip.name] = target
    targets.names[#targets.names + 1] = chip.name
  end
  -- `--target jit` ships one source per family.
  targets.jit[#targets.jit + 1] = family.chips[1].name
end

-- `target` with the schedules of the AMD chip `name`, and no more LDS or copies than that has. Its instructions, wave
-- size and fragments stay its own.
function targets.like(target, name)
  local chip, like = targets.by_name[name], {}
  for key, value in pairs(target) do like[key] = value end
  like.like, like.schedules, like.lds_bytes = chip, chip.schedules, math.min(target.lds_bytes, chip.lds_bytes)
  like.copies, like.scatters = target.copies and chip.copies, target.scatters and chip.scatters
  return like
end

return targets
