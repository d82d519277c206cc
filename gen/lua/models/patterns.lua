-- Turns one entry of an exporter's list into a test of a module's name. An entry's syntax is one of:
--
-- whole       the whole name, with shell wildcards, or a regular expression after "re:"
-- parts       the same, but any run of the name's dotted parts will do, so a parent stands for its children
-- substring   any piece of the name, as AWQ has it. A piece that splits a part is in doubt
-- regex       Python's, matched from the name's start
local patterns = {}

local MAX_LENGTH, MAX_NESTING, MAX_COMPILED = 2048, 4, 4096

local compile_posix
local compiled = 0

function patterns.use(regex)
  compile_posix = regex
end

local function compile(posix)
  compiled = compiled + 1
  return posix and compiled <= MAX_COMPILED and compile_posix(posix) or nil
end

local function literally(character)
  return (character:gsub("[.[\\()*+?{|^$]", "\\%0"))
end

local classes = { d = "0-9", w = "A-Za-z0-9_" }

local function bracket(text)
  text = text:gsub("\\([dw])", classes):gsub("\\%.", ".")
  return not text:find("\\") and not text:find("[", 2, true) and text or nil
end

-- The tokens that POSIX has too, each with its translation. Look-arounds and the like have none. Only a class
-- takes a count, since the compiler writes counts out.
local tokens = {
  { "^%(%?:", function() return "(" end },
  { "^%(%?", function() end },
  { "^\\[dw]", function(text) return "[" .. classes[text:sub(2)] .. "]" end, counted = true },
  { "^\\%p", function(text) return literally(text:sub(2)) end },
  { "^%[[^%]]+%]", bracket, counted = true },
  { "^[*+?]%??", function(text) return text:sub(1, 1) end, repeats = true },
  { "^{%d,?%d?}", function(text, before) return before.counted and text or nil end, repeats = true },
  { "^[^\\{[%z]", function(text) return text end },
}

local function next_token(text, at)
  for _, token in ipairs(tokens) do
    local found = text:match(token[1], at)
    if found then
      return token, found
    end
  end
end

local function posix_of_python(text)
  local parts, at, depth, before = {}, 1, 0, {}
  while at <= #text do
    local token, found = next_token(text, at)
    local part = token and not (token.repeats and before.repeats) and token[2](found, before)
    depth = depth + (part == "(" and 1 or part == ")" and -1 or 0)
    if not part or depth < 0 or depth > MAX_NESTING then
      return nil
    end
    parts[#parts + 1], at, before = part, at + #found, token
  end
  return "^(" .. table.concat(parts) .. ")"
end

local function posix_of_wildcards(text)
  return (text:gsub("%*+", "*"):gsub("[.\\()+{|^$]", "\\%0"):gsub("%*", ".*"):gsub("%?", "."):gsub("%[!", "[^"))
end

local function holds_parts(text)
  local bare = text:match("^%.?(.-)%.?$")
  return function(name)
    return name:find(bare, 1, true) ~= nil and ("." .. name .. "."):find("." .. bare .. ".", 1, true) ~= nil
  end
end

local function is_regex(text, syntax)
  return syntax == "regex" or syntax ~= "whole" and (text:find("[\\^$()|+]") or text:find("^%.%*"))
end

-- Gives the test, which answers true, false or "doubt"; or nil where the entry cannot be read.
function patterns.compile(text, syntax)
  if #text > MAX_LENGTH then
    return nil
  elseif text:find("^re:") or is_regex(text, syntax) then
    return compile(posix_of_python((text:gsub("^re:", ""))))
  end
  text = text:gsub("%.weight$", "")
  if text:find("[*?[]") then
    local frame = syntax == "whole" and "^%s$" or "(^|\\.)%s(\\.|$)"
    return compile(frame:format(posix_of_wildcards((text:gsub("%.$", ""):gsub("%z", "?")))))
  elseif syntax == "whole" then
    return function(name) return name == text end
  elseif syntax == "parts" then
    return holds_parts(text)
  end
  local whole_parts = holds_parts(text)
  return function(name)
    return whole_parts(name) or name:find(text, 1, true) and "doubt" or false
  end
end

return patterns
