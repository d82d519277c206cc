-- The scheme that a checkpoint's keys and files declare for a matrix. A requantised model may keep its original's keys,
-- so a later exporter's record comes first, then `expert_dtype`, then the original's record.
local modules = require "models.modules"
local read_records = require "models.exporters"
local schemes = require "models.schemes"

local Declared = {}
Declared.__index = Declared

local AS_THE_REST = {}
local expert_dtypes = {
  fp4 = schemes.mxfp4, mxfp4 = schemes.mxfp4, nvfp4 = schemes.nvfp4, fp8 = AS_THE_REST,
}

function Declared.read(model, plain_format)
  local self = setmetatable({ later = {}, original = {}, lists = {}, naming = modules.naming(model.family) }, Declared)
  local holders = { table.unpack(model.levels) }
  for _, record in ipairs(read_records(model.levels, model.files, plain_format)) do
    table.insert(record.original and self.original or self.later, record)
    holders[#holders + 1] = record.source
    table.move(record.targets, 1, #record.targets, #self.lists + 1, self.lists)
    table.move(record.exceptions, 1, #record.exceptions, #self.lists + 1, self.lists)
  end
  for _, holder in ipairs(holders) do
    local name = holder:text("expert_dtype", false)
    local scheme = name and (expert_dtypes[name] or schemes.refuse_key(holder, "expert_dtype"))
    if scheme and self.routed and scheme ~= self.routed then
      holder:refuse("%s differs from %s", holder:name("expert_dtype"), self.holder:name("expert_dtype"))
    elseif scheme then
      self.routed, self.holder = scheme, holder
    end
  end
  return self
end

local function place(record)
  return record.source.label and record.source.label:sub(1, -2) .. " in " .. record.source.path or record.source.path
end

-- Several records restate one another, and one may have exceptions that another lacks.
local function agreed(records, module, known_quantised)
  local left_alone, scheme, first = false, nil, nil
  for _, record in ipairs(known_quantised and {} or records) do
    left_alone = record:leaves_alone(module) or left_alone
  end
  for _, record in ipairs(records) do
    local own = record:scheme(module, left_alone)
    if own and scheme and schemes.name(own) ~= schemes.name(scheme) then
      record.source:refuse("%s gives experts %s, but %s gives them %s", place(record), schemes.name(own), place(first),
        schemes.name(scheme))
    elseif own and not scheme then
      scheme, first = own, record
    end
  end
  return scheme
end

function Declared:original_scheme(module, known_quantised)
  local by_dtype = not module.shared and self.routed
  if by_dtype and #self.original == 0 and #self.later == 0 and not known_quantised then
    self.holder:refuse("%s alone does not say how the experts are stored, and there is no quantization_config. Import "
      .. "the model's whole folder, or name their format with --format", self.holder:name("expert_dtype"))
  elseif not by_dtype or by_dtype == AS_THE_REST then
    return agreed(self.original, module, known_quantised)
  end
  for _, record in ipairs(known_quantised and {} or self.original) do
    if record:leaves_alone(module) then
      return nil
    end
  end
  return (known_quantised or #self.original > 0) and by_dtype or nil
end

-- `known_quantised` says that the tensors show scales, so that exceptions do not count.
function Declared:module_scheme(module, known_quantised)
  module.spellings = #self.lists > 0 and modules.spellings(self.naming, module)
  local scheme = agreed(self.later, module, known_quantised)
  if scheme then
    for _, record in ipairs(known_quantised and {} or self.original) do
      record:leaves_alone(module)
    end
    return scheme
  end
  scheme = self:original_scheme(module, known_quantised)
  for _, record in ipairs(scheme and not known_quantised and self.later or {}) do
    if not record.partial then
      record.source:refuse("%s leaves some experts' matrices alone, and the files do not say whether those are still "
        .. "%s or unquantised. Import the model's whole folder, whose tensors settle it", place(record), scheme.format)
    end
  end
  return scheme
end

-- The first list that may give a layer's experts different answers.
function Declared:list_of_experts()
  for _, list in ipairs(self.lists) do
    if list.tells_experts_apart then
      return list
    end
  end
end

-- Gives nil for an unquantised matrix.
function Declared:scheme(facts, shared, matrix, known_quantised)
  local module = { layer = facts.index, matrix = matrix, shared = shared, expert = not shared and 0 or nil }
  local scheme = self:module_scheme(module, known_quantised)
  local list = not shared and not known_quantised and self:list_of_experts()
  for expert = 1, list and facts.experts - 1 or 0 do
    module.expert = expert
    local other = self:module_scheme(module)
    if schemes.name(other) ~= schemes.name(scheme) then
      list.source:refuse("by %s, expert 0 of layer %d is %s and expert %d is %s, but a kernel's experts have one "
        .. "format", list.source:name(list.key), facts.index, schemes.name(scheme), expert, schemes.name(other))
    end
  end
  return scheme
end

function Declared:refuse_unused(by_index)
  for _, list in ipairs(self.lists) do
    list:refuse_unused(by_index, self.naming)
  end
end

return Declared
