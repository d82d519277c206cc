-- What one place in a checkpoint says of its quantisation. A choice is a function that gives a scheme (schemes.lua),
-- or nil for none. It is called only once a matrix of the experts needs it, so the rest of a model may be in any
-- format. A record has:
--
-- source       where it is
-- default      the choice of modules that no target names, if any
-- routed       the same for the routed experts alone
-- targets      lists (module_list.lua) whose values are choices
-- exceptions   lists of modules that it leaves alone
-- original     true for the schemes of model makers, whose keys a requantised model may keep
-- partial      true where the modules that it leaves alone stay as the original had them
local List = require "models.module_list"
local schemes = require "models.schemes"
local Source = require "models.source"

local Record = {}
Record.__index = Record

-- Exporters borrow each other's names for this list.
local EXCEPTIONS = "modules_to_not_convert ignored_layers ignore exclude_modules exclude"
-- Keys that say nothing of how weights are stored. Kernels take activations unquantised.
local HARMLESS = "quant_method kv_cache* activation_scheme activation_scale_ub producer provider version meta lm_head"

local NONE = {}

function Record.choice(read)
  local scheme
  return function()
    scheme = scheme or read() or NONE
    return scheme ~= NONE and scheme or nil
  end
end

-- `known` has the exporter's other keys, and `syntax` is that of its exceptions.
function Record.new(source, known, syntax)
  source:refuse_other_keys(table.concat({ known, EXCEPTIONS, HARMLESS }, " "))
  local self = setmetatable({ source = source, targets = {}, exceptions = {} }, Record)
  for key in EXCEPTIONS:gmatch("%S+") do
    self.exceptions[#self.exceptions + 1] = source:raw(key) ~= nil and List.read(source, key, syntax) or nil
  end
  return self
end

function Record:add_targets(source, key, syntax)
  self.targets[#self.targets + 1] = List.new(source, key, syntax)
  return self.targets[#self.targets]
end

-- The object under `key` gives modules their own settings, which `read` turns into a scheme.
function Record:add_overrides(key, syntax, read)
  local overrides = self.source:object(key)
  local list = self:add_targets(self.source, key, syntax)
  for name in pairs(overrides and overrides.keys or {}) do
    list:add(name, Record.choice(function() return read(overrides:object(name)) end))
  end
end

function Record:leaves_alone(module)
  local found = false
  for _, list in ipairs(self.exceptions) do
    found = #list:find(module) > 0 or found
  end
  return found
end

-- The targets are looked up even for a module that is `left_alone`, so that their entries count as used.
function Record:scheme(module, left_alone)
  local first
  for _, list in ipairs(self.targets) do
    for _, entry in ipairs(list:find(module)) do
      first = first or entry
      if not left_alone and schemes.name(entry.value()) ~= schemes.name(first.value()) then
        list:refuse(entry, "gives an expert another scheme than " .. Source.show(first.text) .. " does")
      end
    end
  end
  local choice = first and first.value or not module.shared and self.routed or self.default
  return not left_alone and choice and choice() or nil
end

return Record
