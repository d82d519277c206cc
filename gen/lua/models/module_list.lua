-- An exporter's list of modules, such as those that it left unquantised. An entry that may mean a matrix of the
-- experts is applied, or refused with the list's name.
local modules = require "models.modules"
local patterns = require "models.patterns"
local Source = require "models.source"

local List = {}
List.__index = List

-- A list of every matrix of Kimi K3 takes 12 million.
local MAX_COMPARISONS = 20000000
-- In place of a layer's or an expert's number.
local ANY, SHARED = -1, -2
-- Words that no name of an expert's matrix holds.
local UNRELATED = { "attn", "attention", "norm", "embed", "lm_head", "router", "bias", "expert_gate", "expert_scale" }

local function has_choices(text)
  return text:find("[(|]") ~= nil
end

local function is_unrelated(text)
  for _, word in ipairs(UNRELATED) do
    if text:lower():find(word, 1, true) then
      return not has_choices(text) and not text:find("%[")
    end
  end
  return false
end

-- The one layer or expert that an entry can mean, or ANY. In a regular expression a bare dot is any character.
local function number_after(word, text, syntax)
  local regex = syntax == "regex" or text:find("^re:") or text:find("^%.%*")
  local digits = text:match(word .. "\\?%.(%d+)" .. (regex and "\\%.[^*?{]" or "%."))
    or regex and text:match(word .. "%.(%d+)%.%a")
    or not regex and syntax ~= "substring" and text:match(word .. "%.(%d+)$")
  return not has_choices(text) and digits and tonumber(digits) or ANY
end

-- `source` and `key` say where the list is. `syntax` is one of patterns.lua's.
function List.new(source, key, syntax)
  local self = { source = source, key = key, syntax = syntax, entries = {}, by_layer = {}, comparisons = 0 }
  return setmetatable(self, List)
end

-- The list of names under `key`.
function List.read(source, key, syntax)
  local self = List.new(source, key, syntax)
  for _, text in ipairs(source:texts(key)) do
    self:add(text, true)
  end
  return self
end

function List:add(text, value)
  if is_unrelated(text) then
    return
  end
  local layer, expert = number_after("layers", text, self.syntax), number_after("experts", text, self.syntax)
  if text:find("shared?_") and not has_choices(text) and not text:find("[?[]") then
    expert = SHARED
  end
  local entry = { text = text, value = value, layer = layer }
  local by_expert = self.by_layer[layer] or {}
  self.by_layer[layer], by_expert[expert] = by_expert, by_expert[expert] or {}
  table.insert(by_expert[expert], entry)
  self.entries[#self.entries + 1] = entry
  -- A number, or a pattern for one, that is neither the layer's nor part of a word such as w1.
  local rest = text:gsub("layers[^%a]*", ""):gsub("\\d[*+]", ""):gsub("%[0%-9%][*+]", "")
  for _, number in ipairs { "%f[%w]%d", "\\d", "%.%?", "%.%.[^*+]" } do
    self.tells_experts_apart = self.tells_experts_apart or rest:find(number)
  end
end

function List:refuse(entry, problem)
  self.source:refuse("%s has the entry %s, which %s. Import the model's whole folder, whose tensors settle it, or "
    .. "name the experts' format with --format", self.source:name(self.key), Source.show(entry.text), problem)
end

-- What it means that an entry fits a spelling. Under one of transformers' names, an entry that says neither "expert"
-- nor which layer may be for the dense layers alone.
local function meaning(entry, spelling)
  local text, answer = entry.text, entry.test(spelling.name)
  if not spelling.other then
    return answer
  elseif answer ~= true or not text:find(spelling.needs or "", 1, true) then
    return false
  end
  return entry.layer ~= ANY or text:find("expert") ~= nil or (text:find("mlp") or text:find("proj")) and "doubt"
end

function List:count(spellings)
  self.comparisons = self.comparisons + #spellings
  if self.comparisons > MAX_COMPARISONS then
    self.source:refuse("%s is above the limit of %d comparisons with the model's names", self.source:name(self.key),
      MAX_COMPARISONS)
  end
end

function List:means(entry, spellings)
  entry.test = entry.test or patterns.compile(entry.text, self.syntax)
    or self:refuse(entry, "is a pattern that import cannot read")
  self:count(spellings)
  local doubt = false
  for _, spelling in ipairs(spellings) do
    local answer = meaning(entry, spelling)
    if answer == true then
      return true
    end
    doubt = doubt or answer and spelling.name
  end
  return doubt and self:refuse(entry, "may or may not mean " .. doubt)
end

-- The entries that mean `module`, which has its `spellings`.
function List:find(module)
  local found = {}
  self:count(module.spellings)
  for _, layer in ipairs { module.layer, ANY } do
    for _, expert in ipairs { ANY, module.expert or SHARED } do
      for _, entry in ipairs(self.by_layer[layer] and self.by_layer[layer][expert] or {}) do
        if self:means(entry, module.spellings) then
          entry.used, found[#found + 1] = true, entry
        end
      end
    end
  end
  return found
end

-- Whether an entry speaks of experts, or of a whole layer or block that has them. `facts` is its layer's.
local function speaks_of_experts(entry, facts, naming)
  local text = entry.text:lower()
  if not facts.shared or facts.latent > 0 then
    text = text:gsub("shared?_expert", "")
  end
  local rest = entry.layer ~= ANY and text:match("layers\\?%.%d+(.*)"):gsub("[\\.*$]", "")
  local is_class = entry.text:find("^%u%w+$") and (text:find("mlp$") or text:find("moe$") or text:find("block$"))
  return (text:gsub("routed_expert_", ""):find("expert") or is_class or rest == ""
    or modules.BLOCKS[rest] and rest ~= naming.dense) and not modules.in_other_tower(text)
end

-- Call this once every matrix has been looked up. `by_index` has the facts of the layers with experts.
function List:refuse_unused(by_index, naming)
  for _, entry in ipairs(self.entries) do
    local facts = by_index[entry.layer] or entry.layer == ANY and select(2, next(by_index))
    if not entry.used and facts and speaks_of_experts(entry, facts, naming) then
      self:refuse(entry, "may mean experts, but fits none of this model's names for them")
    end
  end
end

return List
