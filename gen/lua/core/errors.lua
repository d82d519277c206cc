-- Refusing bad input, and the words that messages share.
local errors = {}

local BAD_INPUT = 2
local LONGEST_SHOWN = 80

function errors.refuse(format, ...)
  error({ status = BAD_INPUT, message = format:format(...) })
end

function errors.is_refusal(problem)
  return type(problem) == "table" and rawget(problem, "status") == BAD_INPUT
end

-- A value as a message shows it: short, and with nothing that a terminal would act on.
function errors.show(value)
  if type(value) == "string" then
    local shown = value:sub(1, LONGEST_SHOWN):gsub("%c", function(char) return ("\\%03d"):format(char:byte()) end)
    return '"' .. shown .. (#value > LONGEST_SHOWN and '..."' or '"')
  end
  if type(value) == "number" then return value ~= value and "nan" or tostring(math.tointeger(value) or value) end
  if type(value) == "boolean" or value == nil then return tostring(value) end
  return "a " .. type(value)
end

-- Insertions, deletions, replacements and swaps of neighbours.
local function edit_distance(a, b)
  local rows = {}
  for i = 0, #a do
    local row = { [0] = i }
    for j = 1, #b do
      row[j] = j
      if i > 0 then
        local above = rows[i - 1]
        row[j] = math.min(above[j] + 1, row[j - 1] + 1, above[j - 1] + (a:byte(i) == b:byte(j) and 0 or 1))
        if i > 1 and j > 1 and a:byte(i) == b:byte(j - 1) and a:byte(i - 1) == b:byte(j) then
          row[j] = math.min(row[j], rows[i - 2][j - 2] + 1)
        end
      end
    end
    rows[i] = row
  end
  return rows[#a][#b]
end

-- "; did you mean ...?" for the nearest of `names`, or "" if none is near.
function errors.suggest(word, names)
  if type(word) ~= "string" or #word > LONGEST_SHOWN then return "" end
  word = word:lower()
  local best, best_distance = nil, math.max(#word // 2, 1) + 1
  for _, name in ipairs(names) do
    local distance = edit_distance(word, name)
    -- "top_k" and "hidden_size" hold the name that is meant, and "renorm" starts it.
    local holds = ("_" .. word .. "_"):find("_" .. name .. "_", 1, true) or word:match("^top(.+)") == name
    if holds or (#word > 2 and name:sub(1, #word) == word) then distance = math.min(distance, 1.5) end
    if distance < best_distance then best, best_distance = name, distance end
  end
  return best and ('; did you mean "%s"?'):format(best) or ""
end

-- The end of a message about an unknown word: the nearest name, and all of them.
function errors.choices(word, names)
  local nearest = errors.suggest(word, names)
  return ("%s The choices are %s"):format(nearest == "" and "." or nearest, table.concat(names, ", "))
end

return errors
