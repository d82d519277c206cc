-- Finds the line that a field is written on. Lua keeps no positions for a table's fields, so this reads the text.
-- Where the field is computed or absent, the answer is the line of the nearest table that holds it.

-- Where the long bracket that opens at `at` ends, or nil if none opens there.
local function long_bracket_end(text, at)
  local level = text:match("^%[(=*)%[", at)
  return level and (select(2, text:find("]" .. level .. "]", at, true)) or #text)
end

local function quoted_end(text, at)
  local quote = text:sub(at, at)
  repeat
    at = text:find("[\\" .. quote .. "]", at + 1) or #text
    local escape = text:sub(at, at) == "\\"
    if escape then at = at + 1 end
  until not escape
  return at
end

-- The end of the token at `at`, and its kind. A comment has none.
local function scan(text, at)
  if text:find("^%-%-", at) then return long_bracket_end(text, at + 2) or select(2, text:find("^[^\n]*", at)) end
  if text:find("^[\"']", at) then return quoted_end(text, at), "string" end
  local _, word_end = text:find("^[%w_]+", at)
  if word_end then return word_end, "word" end
  return long_bracket_end(text, at) or (text:find("^[=~<>]=", at) and at + 1 or at), "mark"
end

local function tokenise(text)
  local tokens, line, counted = {}, 1, 1
  local at = text:find("%S")
  while at do
    line, counted = line + select(2, text:sub(counted, at):gsub("\n", "")), at
    local last, kind = scan(text, at)
    if kind then tokens[#tokens + 1] = { line = line, [kind] = text:sub(at, last) } end
    at = text:find("%S", last + 1)
  end
  return setmetatable(tokens, { __index = function() return {} end })
end

-- The brace that opens the table which the value at token `at` is, or which it names.
local function constructor(tokens, at)
  if tokens[at].mark == "{" then return at end
  for i = tokens[at].word and at - 1 or 0, 1, -1 do
    local assigned = tokens[i].word == tokens[at].word and tokens[i + 1].mark == "="
    if assigned and tokens[i + 2].mark == "{" then return i + 2 end
  end
end

-- The token of `key` in the table that opens at `open`, and that of its value. A list's item is its own key.
local function find_key(tokens, open, key)
  local depth = 0
  for i = open, #tokens do
    local token = tokens[i]
    depth = depth + (token.mark == "{" and 1 or token.mark == "}" and -1 or 0)
    if depth == 0 then break end
    if depth == 1 and token.word == key and tokens[i + 1].mark == "=" then return i, i + 2 end
    local quoted = depth == 1 and token.string and token.string:sub(2, -2) == key
    if quoted and tokens[i - 1].mark ~= "=" then return i, i + 3 end
  end
end

-- The same for the last `name.key = value` before the name at token `at`.
local function find_assignment(tokens, at, key)
  for i = tokens[at].word and at - 1 or 0, 1, -1 do
    local field = tokens[i].word == tokens[at].word and tokens[i + 1].mark == "." and tokens[i + 2].word == key
    if field and tokens[i + 3].mark == "=" then return i + 2, i + 4 end
  end
end

-- The token of the table that the call of `callee` on `line` is given.
local function find_argument(tokens, line, callee)
  for i = 1, #tokens do
    if tokens[i].line == line and tokens[i].word == callee then
      for j = i + 1, #tokens do
        local named = tokens[j].word and tokens[j - 1].mark == "(" and tokens[j + 1].mark == ")"
        local last = tokens[j + 2].mark ~= "{" and tokens[j + 2].mark ~= "("
        if tokens[j].mark == "{" or (named and last) then return j end
        if tokens[j].line > line + 1 then break end
      end
    end
  end
end

-- `field` is a path such as "router.groups.count" or "layers[2]".
return function(text, line, callee, field)
  local tokens = tokenise(text:gsub("\r\n?", "\n"))
  local value = find_argument(tokens, line, callee)
  for key in field:gmatch("[^.%[%]]+") do
    if not value then break end
    local open = constructor(tokens, value)
    local found, next_value = find_assignment(tokens, value, key)
    if not found and open then found, next_value = find_key(tokens, open, key) end
    line, value = found and tokens[found].line or line, next_value
  end
  return line
end
