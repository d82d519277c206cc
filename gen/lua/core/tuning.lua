-- Tuning files. `spec.tuning[KERNEL][TARGET][TUNABLE]` is a choice: a table of whole numbers.
local canonical = require "core.canonical"
local errors = require "core.errors"
local fields = require "core.fields"
local operations = require "core.operations"
local ordered = require "core.ordered"
local targets = require "targets"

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

-- A file outlives the spec and the release that it was made for, so what no longer applies is no error.
function tuning.warn(spec, reason, ...)
  print(("%s: warning: %s, so that tuning is not used"):format(spec.tuning_source, reason:format(...)))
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
  for name, by_target in pairs(spec.tuning) do
    if not spec.kernels[name] then tuning.warn(spec, '%s has no kernel "%s"', spec.path, name) end
    for target in pairs(by_target) do
      if not targets.by_name[target] then tuning.warn(spec, 'there is no target "%s"', target) end
    end
  end
end

local function is_offered(tunables, name, choice)
  for _, tunable in ipairs(tunables) do
    for _, candidate in ipairs(tunable.name == name and tunable.candidates or {}) do
      if canonical(candidate) == canonical(choice) then return true end
    end
  end
  return false
end

-- The stored choices for a target, less those that the kernel does not offer.
function tuning.choices(spec, kernel, target, tuned_as)
  local stored, choices = (spec.tuning[kernel.name] or {})[tuned_as], {}
  local tunables = stored and operations.by_name[kernel.operation].tunables(kernel, target, stored)
  for name, choice in pairs(stored or {}) do
    if is_offered(tunables, name, choice) then
      choices[name] = choice
    else
      tuning.warn(spec, '"%s" on %s does not offer %s = %s', kernel.name, tuned_as, name, canonical(choice))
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

-- Warns of each name and key of --choose that none of a build's plans read. A plan may leave out `tunables`, and then
-- nothing is known.
function tuning.warn_of_unread(choices, builds)
  local keys_by_name = {}
  for _, build in ipairs(builds) do
    if not build.tunables then return end
    for _, tunable in ipairs(build.tunables) do
      keys_by_name[tunable.name] = fields.merge(keys_by_name[tunable.name] or {}, tunable.keys)
    end
  end
  local function warn(problem, word, known)
    print(("--choose: warning: %s %s%s"):format(problem, errors.show(word), errors.choices(word, ordered.keys(known))))
  end
  for name, choice in pairs(choices) do
    local keys = keys_by_name[name]
    if not keys then warn("no kernel of this build has the tunable", name, keys_by_name) end
    for key in pairs(keys and choice or {}) do
      if not keys[key] then warn(name .. " has no key", key, keys) end
    end
  end
end

-- Refuses a file that gen/tuning.c must not add to, and gives the version that it writes.
function tuning.check_before_writing(path, document)
  local function fail(_, message, ...) errors.refuse("%s: no tuning file: %s", path, message:format(...)) end
  if document ~= nil then read_file(document, "", fail) end
  return VERSION
end

return tuning
