-- Tuning files. `spec.tuning[KERNEL][TARGET][TUNABLE]` is a choice: a table of whole numbers.
local canonical = require "core.canonical"
local errors = require "core.errors"
local fields = require "core.fields"
local operations = require "core.operations"

local VERSION, MAX_ENTRIES = 1, 1 << 15
local tuning = {}

local read_file = fields.record {
  version = fields.integer(1, VERSION),
  entries = fields.list(fields.record {
    kernel = fields.name, target = fields.name, choices = fields.map(fields.map(fields.integer(0, 1 << 31))),
  }, MAX_ENTRIES),
}

function tuning.set(spec, kernel, target, choices)
  spec.tuning[kernel] = spec.tuning[kernel] or {}
  spec.tuning[kernel][target] = choices
end

function tuning.read(spec, path, document)
  local function fail(_, message, ...) errors.refuse("%s: %s", path, message:format(...)) end
  local version = type(document) == "table" and document.version
  if type(version) ~= "number" then fail("", 'this is no tuning file: it lacks a "version" number') end
  if version > VERSION then
    fail("", "its version, %s, is from a newer Wavesmith; this one reads up to %d", errors.show(version), VERSION)
  end
  spec.tuning, spec.tuning_source = {}, path
  for _, entry in ipairs(read_file(document, "", fail).entries) do
    if (spec.tuning[entry.kernel] or {})[entry.target] then
      fail("", 'it has two entries for "%s" on %s', entry.kernel, entry.target)
    end
    tuning.set(spec, entry.kernel, entry.target, entry.choices)
  end
  for name in pairs(spec.tuning) do
    if not spec.kernels[name] then
      print(('%s: warning: %s has no kernel "%s", so its tuning is not used'):format(path, spec.path, name))
    end
  end
end

-- Whether the kernel has a tunable of that name which lacks the choice.
local function is_withdrawn(tunables, name, choice)
  for _, tunable in ipairs(tunables) do
    if tunable.name == name then
      for _, candidate in ipairs(tunable.candidates) do
        if canonical(candidate) == canonical(choice) then return false end
      end
      return true
    end
  end
  return false
end

-- The stored choices for a target, less those that were made for an earlier spec or release.
function tuning.choices(spec, kernel, target)
  local stored, choices = (spec.tuning[kernel.name] or {})[target.name], {}
  local tunables = stored and operations.by_name[kernel.operation].tunables(kernel, target)
  for name, choice in pairs(stored or {}) do
    if not is_withdrawn(tunables, name, choice) then
      choices[name] = choice
    else
      print(('%s: warning: "%s" on %s does not offer %s = %s, so that is not used; run `wavesmith tune` again'):format(
        spec.tuning_source, kernel.name, target.name, name, canonical(choice)))
    end
  end
  return choices
end

-- The choices in an option such as "batch.waves=4,batch.resident=8".
function tuning.parse(text)
  local choices = {}
  for part in (text or ""):gmatch("[^,%s]+") do
    local name, key, digits = part:match("^([%w_]+)%.([%w_]+)=(%d+)$")
    if not name or #digits > 9 then errors.refuse("--choose takes NAME.KEY=N, not %s", errors.show(part)) end
    choices[name] = fields.merge(choices[name] or {}, { [key] = tonumber(digits) })
  end
  return choices
end

-- Every name is plain, so none needs escapes.
local function members(values, separator, show)
  local parts = {}
  for key, value in pairs(values) do parts[#parts + 1] = ('"%s": %s'):format(key, show(value)) end
  return table.concat(parts, separator)
end

local function choice_text(choice) return "{" .. members(choice, ", ", tostring) .. "}" end

function tuning.text(spec)
  local entries = {}
  for kernel, by_target in pairs(spec.tuning) do
    for target, choices in pairs(by_target) do
      entries[#entries + 1] = { kernel = kernel, target = target, choices = members(choices, ",\n", choice_text) }
    end
  end
  return render("core/tuning.json.in", { version = VERSION, entries = entries })
end

return tuning
