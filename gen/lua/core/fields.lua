-- The kinds of field that an operation's schema is made of. A field is a function of (value, path, fail) that
-- returns the checked value. It is also called with nil, to supply its default or to insist.
local errors = require "core.errors"
local ordered = require "core.ordered"

local show = errors.show
local fields = {}

fields.LARGEST_F32 = 0x1.fffffep127

-- Wraps a check that needs a value. A nil `default` makes the field required.
local function field(default, check)
  return function(value, path, fail)
    if value == nil then value = default end
    if value == nil then fail(path, "the field %s is missing", path) end
    return check(value, path, fail)
  end
end

function fields.optional(check)
  return function(value, path, fail)
    if value ~= nil then return check(value, path, fail) end
  end
end

local function check_range(value, min, max, path, fail)
  if type(value) ~= "number" or value ~= value then fail(path, "%s must be a number, not %s", path, show(value)) end
  if value < min then fail(path, "%s = %s is below the minimum of %s", path, show(value), show(min)) end
  if value > max then fail(path, "%s = %s is above the limit of %s", path, show(value), show(max)) end
end

function fields.integer(min, max, default)
  return field(default, function(value, path, fail)
    if math.type(value) == "float" and value % 1 > 0 then fail(path, "%s = %s is not a whole number", path, value) end
    check_range(value, min, max, path, fail)
    return math.tointeger(value)
  end)
end

function fields.number(min, max, default)
  return field(default, function(value, path, fail)
    check_range(value, min, max, path, fail)
    return value + 0.0
  end)
end

-- False by default.
function fields.flag()
  return field(false, function(value, path, fail)
    if type(value) ~= "boolean" then fail(path, "%s must be true or false, not %s", path, show(value)) end
    return value
  end)
end

-- One of `names`, the first by default.
function fields.choice(names)
  return field(names[1], function(value, path, fail)
    for _, name in ipairs(names) do
      if value == name then return value end
    end
    fail(path, "%s cannot be %s%s", path, show(value), errors.choices(value, names))
  end)
end

-- The keys of a table, and of the tables that it inherits from.
local function all_keys(value)
  local keys = {}
  while type(value) == "table" do
    for _, key in ipairs(ordered.keys(value)) do keys[#keys + 1] = key end
    local metatable = debug.getmetatable(value)
    value = metatable and rawget(metatable, "__index")
  end
  return keys
end

-- A table with the fields of `schema`. `default` stands in for an absent one.
function fields.record(schema, default)
  local names = ordered.keys(schema)
  return field(default, function(value, path, fail)
    local listed, prefix = table.concat(names, ", "), path == "" and "" or path .. "."
    if type(value) ~= "table" then fail(path, "%s must be a table of %s, not %s", path, listed, show(value)) end
    for _, key in ipairs(all_keys(value)) do
      if type(key) ~= "string" then
        fail(path, "%s%s has no field name. The fields are %s", path == "" and "" or path .. ": ", show(value[key]),
          listed)
      end
      if not schema[key] then
        fail(prefix .. key, "unknown field %s%s", show(prefix .. key), errors.choices(key, names))
      end
    end
    local result = {}
    for _, name in ipairs(names) do result[name] = schema[name](value[name], prefix .. name, fail) end
    return result
  end)
end

-- A list of up to `longest` different items.
function fields.list(item, longest)
  return field(nil, function(value, path, fail)
    if type(value) ~= "table" then fail(path, "%s must be a list, not %s", path, show(value)) end
    local result, seen = {}, {}
    for index, key in ipairs(ordered.keys(value)) do
      if key ~= index then fail(path, "%s must be a list with no gaps or names, but has %s", path, show(key)) end
      if index > longest then fail(path, "%s is longer than the limit of %d", path, longest) end
      result[index] = item(value[index], ("%s[%d]"):format(path, index), fail)
      if seen[result[index]] then fail(path, "%s holds %s twice", path, show(result[index])) end
      seen[result[index]] = true
    end
    return result
  end)
end

fields.name = field(nil, function(value, path, fail)
  if type(value) == "string" and value:find("^[%w_]+$") then return value end
  fail(path, "%s holds %s, which is not a plain name", path, show(value))
end)

-- A table from plain names to items.
function fields.map(item)
  return field(nil, function(value, path, fail)
    if type(value) ~= "table" then fail(path, "%s must be a table of names, not %s", path, show(value)) end
    local result = {}
    for key, given in pairs(value) do
      fields.name(key, path, fail)
      result[key] = item(given, path .. "." .. key, fail)
    end
    return result
  end)
end

-- An optional table of optional sizes. The plan knows which of them fit.
function fields.tile(names)
  local schema = {}
  for _, name in ipairs(names) do schema[name] = fields.optional(fields.integer(1, 1 << 16)) end
  return fields.optional(fields.record(schema))
end

-- A new schema with the fields of them all; a later one wins.
function fields.merge(...)
  local merged = {}
  for _, schema in ipairs({ ... }) do
    for name, check in pairs(schema) do merged[name] = check end
  end
  return merged
end

return fields
