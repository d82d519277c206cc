-- Runs a spec, and returns what it declared as Lua text. This decides what the spec can see; gen/sandbox.c
-- runs it under limits, in a Lua state that ends afterwards.
local canonical = require "core.canonical"
local declarations = require "core.declarations"
local errors = require "core.errors"
local ordered = require "core.ordered"

-- Lua cuts long chunk names short, so messages get the real path afterwards.
local CHUNK = "spec"
local MAX_PRINTED = 1 << 16

local allowed = {
  "_VERSION", "assert", "coroutine", "error", "getmetatable", "ipairs", "math", "pairs", "pcall", "rawequal",
  "rawget", "rawlen", "rawset", "select", "string", "table", "tonumber", "tostring", "type", "utf8", "xpcall",
}
local withheld = {
  collectgarbage = true, debug = true, dofile = true, io = true, load = true, loadfile = true, loadstring = true,
  os = true, package = true, require = true, warn = true,
}

local function current_line()
  for level = 2, 200 do
    local frame = debug.getinfo(level, "Sl")
    if frame and frame.source == "=" .. CHUNK then return frame.currentline end
  end
  return 1
end

local function copy(value)
  if type(value) ~= "table" then return value end
  local result = {}
  for key, item in next, value do result[key] = item end
  return result
end

local function bounded_print()
  local printed = 0
  return function(...)
    local parts = table.pack(...)
    for i = 1, parts.n do parts[i] = tostring(parts[i]) end
    local line = table.concat(parts, "\t")
    if printed < MAX_PRINTED then print(line:sub(1, MAX_PRINTED)) end
    printed = printed + #line + 1
  end
end

-- When a finalizer runs is the collector's choice, and a spec must give one result.
local function set_plain_metatable(value, metatable)
  if type(metatable) == "table" and rawget(metatable, "__gc") ~= nil then error("a spec cannot use __gc", 2) end
  return setmetatable(value, metatable)
end

local function environment(words)
  string.dump = nil -- luacheck: ignore 122
  getmetatable("").__metatable = false
  math.randomseed(0)

  local globals, visible, assigned = {}, copy(words), {}
  for _, name in ipairs(allowed) do visible[name] = copy(_G[name]) end
  visible.math.randomseed = function(seed) math.randomseed(seed or 0) end
  visible._G, visible.next, visible.print = globals, ordered.next, bounded_print()
  visible.setmetatable = set_plain_metatable

  -- Were an unknown name nil, `score = sigmoid` and `renormalize = True` would quietly give the defaults.
  local function read(_, name)
    if assigned[name] then return nil end
    if visible[name] ~= nil or withheld[name] then return visible[name] end
    local known = { "true", "false", table.unpack(ordered.keys(words)) }
    local nearest = errors.suggest(name, known)
    error(("unknown name %s%s"):format(errors.show(name), nearest ~= "" and nearest or "; text needs quotes"), 2)
  end
  local function write(_, name, value)
    if name == "targets" then error("targets takes its list with no = before it", 2) end
    assigned[name] = true
    rawset(globals, name, value)
  end
  return setmetatable(globals, { __index = read, __newindex = write, __metatable = false })
end

local function explain(path, problem)
  local refusal = errors.is_refusal(problem) and rawget(problem, "message")
  if type(refusal) == "string" then return refusal end
  local text = type(problem) == "string" and problem or "the spec raised an error with " .. errors.show(problem)
  local line, cause = text:match("^" .. CHUNK .. ":(%d+): (.*)")
  cause = cause or text:gsub("^gen/lua/[^:]*:%d+: ", "")
  if withheld[cause:match("nil value %(global '(%w+)'%)")] then
    cause = cause .. ": a spec runs in a sandbox, with no files, processes or other code"
  elseif cause:find("near '<\\%d+>'$") then
    cause = cause .. ": outside strings and comments a spec is ASCII; retype any curly quote or no-break space"
  elseif cause:find("near '//?'$") then
    cause = cause .. ": a comment in Lua starts with --"
  end
  return ("%s:%s: %s"):format(path, line or current_line(), cause)
end

local function load_spec(spec, globals)
  if spec.text:find("^\255\254") or spec.text:find("^\254\255") then
    return nil, "the file is UTF-16; save it as UTF-8"
  end
  if spec.text:find("^\27Lua") then return nil, "the file is compiled Lua, and a spec must be text" end
  if spec.text:find("\0", 1, true) then return nil, "the file holds zero bytes, so it is not text in UTF-8" end
  local code = spec.text:gsub("^\239\187\191", ""):gsub("^#[^\r\n]*", "")
  return load(code, "=" .. CHUNK, "t", globals)
end

return function(path, text)
  local spec = { path = path, text = text }
  local words, finish = declarations(spec, current_line)
  local chunk, problem = load_spec(spec, environment(words))
  if not chunk then errors.refuse("%s", explain(path, problem)) end
  local ran, message = xpcall(chunk, function(raised) return explain(path, raised) end)
  if not ran then errors.refuse("%s", message) end
  return canonical(finish())
end
