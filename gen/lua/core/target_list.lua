-- From the names that users give to the targets that a build generates.
local errors = require "core.errors"
local targets = require "targets"

local target_list = {}

local names = { table.unpack(targets.names) }
names[#names + 1] = "jit"

-- Why `name` is no target, or nil.
function target_list.problem(name)
  if name == "jit" or targets.by_name[name] then return nil end
  local chip = type(name) == "string" and name:match("^(gfx%x+):")
  local advice = errors.choices(name, names)
  if targets.by_name[chip] then
    advice = ('; write "%s", whose object loads in every mode'):format(chip)
  elseif type(name) == "string" and name:find("^gfx%x+$") then
    advice = advice .. '. Any other chip runs the portable sources, so for that one write "jit"'
  end
  return "unknown target " .. errors.show(name) .. advice
end

-- The names in an option such as "gfx1100,gfx942". CMake's lists have semicolons.
function target_list.parse(text)
  local list = {}
  for name in text:gmatch("[^,;%s]+") do
    local problem = target_list.problem(name)
    if problem then errors.refuse("--target: %s", problem) end
    list[#list + 1] = name
  end
  if #list == 0 then errors.refuse("--target: %s names no target", errors.show(text)) end
  return list
end

-- A list of { target, compile, implied, tuned_as } in the table's order, so that `given`'s leaves no trace.
-- A target is implied if it is there only because every bundle has the portable sources. `tuned_as` names the
-- entries of a tuning file that apply.
function target_list.expand(given, with_portable)
  local named, shipped = {}, {}
  for _, name in ipairs(given) do named[name] = true end
  for _, name in ipairs(named.jit and targets.jit or {}) do shipped[name] = true end

  local list = {}
  for _, name in ipairs(targets.names) do
    local target = targets.by_name[name]
    local portable = target.vendor == "any"
    if named[name] or shipped[name] or (portable and with_portable) then
      list[#list + 1] = {
        target = target, compile = named[name] and not portable, implied = portable and not named[name],
        tuned_as = name,
      }
    end
  end
  return list
end

-- The list for one device: its chip, or else the portable source of its wave size, which is 0 where unknown.
function target_list.for_device(chip, wave)
  if targets.by_name[chip] then return target_list.expand({ chip }, false) end
  local list = {}
  for _, wanted in ipairs(target_list.expand({}, true)) do
    if wave == 0 or wanted.target.wave == wave then list[#list + 1] = wanted end
  end
  return list
end

-- Gives the targets of such a list the schedules of an AMD chip. The implied ones keep their own.
function target_list.like(list, chip)
  local amd_chips = {}
  for _, name in ipairs(targets.names) do
    if targets.by_name[name].vendor == "amd" then amd_chips[#amd_chips + 1] = name end
  end
  if (targets.by_name[chip] or {}).vendor ~= "amd" then
    local problem = targets.by_name[chip] and "%s is no AMD chip%s" or "unknown chip %s%s"
    errors.refuse("--like: " .. problem, errors.show(chip), errors.choices(chip, amd_chips))
  end
  for _, wanted in ipairs(list) do
    if not wanted.implied then wanted.target, wanted.tuned_as = targets.like(wanted.target, chip), chip end
  end
  return list
end

return target_list
