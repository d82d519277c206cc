-- Writes a spec: literal tables, with one `moe` for the layers whose fields are the same.
local WIDTH = 100
local TARGETS = 'targets { "gfx1100", "gfx1151", "gfx1201", "gfx942" }'

-- The words in lines of at most WIDTH, of which the first starts with `first` and the others with `rest`.
local function wrap(words, first, rest)
  local lines = { first .. words[1] }
  for i = 2, #words do
    if #lines[#lines] + 1 + #words[i] > WIDTH then
      lines[#lines + 1] = rest .. words[i]
    else
      lines[#lines] = lines[#lines] .. " " .. words[i]
    end
  end
  return table.concat(lines, "\n")
end

local function comment(text, first, rest)
  local words = {}
  for word in text:gmatch("%S+") do
    words[#words + 1] = word
  end
  return wrap(words, first, rest)
end

-- Kernels take f32, so the shortest text of that value serves both a config's double and a GGUF's float.
local function number(value)
  if math.type(value) == "integer" or value < 1e9 and value % 1 == 0 then
    return ("%d"):format(value)
  end
  for digits = 1, 9 do
    local text = ("%." .. digits .. "g"):format(value)
    if digits == 9 or string.pack("f", tonumber(text)) == string.pack("f", value) then
      return text
    end
  end
end

local literal

local function items_of(fields)
  local items = {}
  for _, field in ipairs(fields) do
    if type(field) == "number" then
      items[#items + 1] = number(field)
    elseif field[2] then
      items[#items + 1] = field[1] .. " = " .. literal(field[2])
    end
  end
  return items
end

function literal(value)
  if type(value) == "table" then
    return "{ " .. table.concat(items_of(value), ", ") .. " }"
  elseif type(value) == "string" then
    return '"' .. assert(value:match("^[%w_]+$"), "only the rules' own words may reach a spec") .. '"'
  end
  return value == true and "true" or number(value)
end

local function field_text(name, value)
  local line = ("  %s = %s,"):format(name, literal(value))
  if #line <= WIDTH then
    return line
  end
  local items = items_of(value)
  for i, item in ipairs(items) do
    items[i] = item .. ","
  end
  return ("  %s = {\n%s\n  },"):format(name, wrap(items, "    ", "    "))
end

local function kinds_of(kernels)
  local kinds, by_text = {}, {}
  for _, kernel in ipairs(kernels) do
    local text = literal(kernel.fields)
    if not by_text[text] then
      by_text[text] = { fields = kernel.fields, layers = {} }
      kinds[#kinds + 1] = by_text[text]
    end
    table.insert(by_text[text].layers, kernel.layer)
  end
  return kinds
end

local function kind_text(name, kind)
  local lines = { ('moe "%s" {'):format(name), field_text("layers", kind.layers) }
  for _, field in ipairs(kind.fields) do
    lines[#lines + 1] = field[2] and field_text(field[1], field[2]) or nil
  end
  return table.concat(lines, "\n") .. "\n}"
end

-- `kernels` holds { layer, fields } for each layer, in order.
return function(family, notes, kernels)
  -- The first line holds GEN_IMPORT_MARK.
  local head = { ("-- %s: its MoE layers, from `wavesmith import`."):format(family.title), "--" }
  local residual = family.hyper_connections and "mixes y into the residual streams by a hyper-connection, not a "
    .. "plain sum" or "adds y to the residual stream"
  head[3] = comment(("The engine norms the layer's input and %s.%s"):format(residual, notes[1] and " Also:" or ""),
    "-- ", "-- ")
  for _, note in ipairs(notes) do
    head[#head + 1] = comment(note, "-- * ", "--   ")
  end
  local parts, kinds = { table.concat(head, "\n"), TARGETS }, kinds_of(kernels)
  for _, kind in ipairs(kinds) do
    parts[#parts + 1] = kind_text(#kinds == 1 and "layer" or "layer_" .. kind.layers[1], kind)
  end
  return table.concat(parts, "\n\n") .. "\n"
end
