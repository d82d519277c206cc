-- Typed reading of a model's keys, with the refusals and the notes that come of it. A key is a name, or a list
-- of names that mean the same. A key with no default is required.
local refuse = require("core.errors").refuse

local Source = { MAX_LAYERS = 1024 }
Source.__index = Source

local MAX_SIZE = (1 << 31) - 1
local MAX_SHOWN = 160

local function printable(text)
  return text:sub(1, MAX_SHOWN):gsub("[^ -~]", "?") .. (#text > MAX_SHOWN and "..." or "")
end

-- A value of the file, safe for a terminal.
function Source.show(value)
  if type(value) == "string" then
    return '"' .. printable(value) .. '"'
  elseif type(value) == "number" then
    return ("%.10g"):format(value)
  end
  return type(value) == "table" and "a list or an object" or tostring(value)
end

-- The files of one model share their `notes`.
function Source.new(path, keys, notes)
  local self = setmetatable({ path = path, keys = keys, prefix = "", notes = notes }, Source)
  if type(keys) ~= "table" or keys[1] ~= nil then
    self:refuse("this file must hold a JSON object")
  end
  return self
end

-- The keys that start with `prefix`, or those of the object `keys`, which messages call `label`.
function Source:within(view)
  return setmetatable(view, { __index = self })
end

function Source:object(name)
  local keys = self:get(name, false, "an object", function(value)
    return type(value) == "table" and value[1] == nil and value or nil
  end)
  return keys and self:within { keys = keys, label = self:name(name) .. "." }
end

-- Lists in this view hold a value per layer.
function Source:at(layer)
  return self:within { layer = layer }
end

function Source:refuse(format, ...)
  refuse("%s: %s", self.path, format:format(...))
end

-- Adds a paragraph to the spec's comment, once. The arguments are numbers or the rules' own words.
function Source:note(format, ...)
  local text = format and format:format(...)
  if text and not self.notes[text] then
    self.notes[text] = true
    self.notes[#self.notes + 1] = text
  end
end

function Source:name(name)
  return (self.label or self.prefix) .. printable(name)
end

function Source:raw(name)
  return self.keys[self.prefix .. name]
end

-- The first of the names that the file has.
function Source:first(names)
  for _, name in ipairs(names) do
    if self:raw(name) ~= nil then
      return name
    end
  end
end

function Source:for_layer(name)
  local value = self:raw(name)
  if type(value) ~= "table" or not self.layer then
    return value
  elseif value[self.layer + 1] == nil then
    self:refuse("%s has no entry for layer %d", self:name(name), self.layer)
  end
  return value[self.layer + 1] or nil
end

-- `convert` gives nil for a value that is not `expected`.
function Source:get(key, default, expected, convert)
  local names = type(key) == "table" and key or { key }
  local found, found_in
  for _, name in ipairs(names) do
    local raw = self:for_layer(name)
    if raw ~= nil then
      local value = convert(raw)
      if value == nil then
        self:refuse("%s is %s, and must be %s", self:name(name), Source.show(raw), expected)
      elseif found_in and value ~= found then
        self:refuse("%s and %s mean the same, but differ", self:name(found_in), self:name(name))
      end
      found, found_in = value, name
    end
  end
  if not found_in and default == nil then
    self:refuse("%s is missing", self:name(table.concat(names, " or ")))
  end
  if found_in then
    return found
  end
  return default
end

function Source:integer(key, default, min, max)
  min, max = min or 0, max or MAX_SIZE
  return self:get(key, default, ("a whole number from %d to %d"):format(min, max), function(value)
    return type(value) == "number" and value >= min and value <= max and math.tointeger(value) or nil
  end)
end

function Source:size(key, default)
  return self:integer(key, default, 1)
end

function Source:number(key, default)
  return self:get(key, default, "a finite number that is not negative", function(value)
    return type(value) == "number" and value >= 0 and value <= 3e38 and value or nil
  end)
end

function Source:boolean(key, default)
  return self:get(key, default, "true or false", function(value)
    return ({ [true] = true, [false] = false, [1] = true, [0] = false })[value]
  end)
end

function Source:text(key, default)
  return self:get(key, default, "text", function(value)
    return type(value) == "string" and value or nil
  end)
end

-- Gives the entry of `choices`, which is ours, and never the file's own text.
function Source:choice(key, default, choices)
  local names = {}
  for name in pairs(choices) do
    names[#names + 1] = Source.show(name)
  end
  table.sort(names)
  return self:get(key, default, (#names > 1 and "one of " or "") .. table.concat(names, ", "), function(value)
    return choices[value]
  end)
end

-- A list of texts, which is empty where the key is absent.
function Source:texts(name)
  return self:get(name, {}, "a list of names", function(value)
    if type(value) ~= "table" then
      return nil
    end
    for key, item in next, value do
      if type(key) ~= "number" or type(item) ~= "string" then
        return nil
      end
    end
    return value
  end)
end

-- A list of layers, or their numbers between commas, as a set. False where the key is absent.
function Source:layer_set(name)
  return self:get(name, false, "a list of layers", function(value)
    local list, set = value, {}
    if type(value) == "string" then
      list = {}
      for item in value:gmatch("[^,%s]+") do
        list[#list + 1] = tonumber(item) or item
        if #list > Source.MAX_LAYERS then
          return nil
        end
      end
    elseif type(value) ~= "table" then
      return nil
    end
    for _, item in pairs(list) do
      if type(item) ~= "number" or not math.tointeger(item) then
        return nil
      end
      set[item] = true
    end
    return set
  end)
end

-- Refuses a key that holds something, and is not among the words of `known`. A word may end in a wildcard, `*`.
function Source:refuse_other_keys(known)
  for name, value in pairs(self.keys) do
    local found = type(value) == "table" and next(value) == nil
    for word, wildcard in known:gmatch("([^%s*]+)(%*?)") do
      found = found or word == (wildcard == "" and name or name:sub(1, #word))
    end
    if not found then
      self:refuse("%s is not a key that import knows, and may change how the experts are stored. If it does not, "
        .. "name their format with --format", self:name(name))
    end
  end
end

-- A constant of the kernels, which the file may repeat but not change.
function Source:require_constant(name, constant, owner)
  local value = self:number(name, constant)
  if math.abs(value - constant) > 1e-6 * constant then
    self:refuse("%s is %s, but the kernels' %s has %g", self:name(name), Source.show(value), owner, constant)
  end
end

return Source
