-- Collects one kernel's source and variants. An entry's parameter list gives both its C declaration and the
-- arguments of its launch steps, so the two cannot disagree.
local prelude = require "prelude"
local prune = require "kernel.prune"
local sizes = require "kernel.sizes"

local Program = {}
Program.__index = Program

function Program.new(kernel, target, choices)
  return setmetatable({
    kernel = kernel, target = target, choices = choices or {}, uses = {}, library = {}, entries = {}, seen = {},
    variants = {}, tunables = {},
  }, Program)
end

local function expand(self, path, env)
  return render(path, sizes.merged({ target = self.target, sizes = sizes, uses = self.uses }, env))
end

-- Appends declarations, unless they are there already.
function Program:add(text)
  if self.seen[text] then return end
  self.seen[text] = true
  self.library[#self.library + 1] = function() return text .. "\n" end
end

-- Appends a template's declarations, unless `key` (by default its path) is there already. It is expanded last, and
-- may ask `uses` what the entry points need.
function Program:include(path, env, key)
  if self.seen[key or path] then return end
  self.seen[key or path] = true
  self.library[#self.library + 1] = function() return expand(self, path, env) end
end

-- Records a tunable { name, tokens, keys, candidates } that the plan reads, and returns its choice, if there is one.
-- `candidates` is a function, since only `tune` and tuning files need them.
function Program:choice(tunable)
  local known = self.tunables[tunable.name]
  if known then
    known.tokens = known.tokens or tunable.tokens
  else
    self.tunables[tunable.name], self.tunables[#self.tunables + 1] = tunable, tunable
  end
  return self.choices[tunable.name]
end

local function parameter(type, name, argument)
  argument.name = name
  return { declaration = type .. name, argument = argument }
end

local function pointer(writes) return writes and "char *__restrict__ " or "const char *__restrict__ " end

function Program.value(name, rule) return { parameter("ws_i64 ", name, { value = rule }) } end

Program.tokens = Program.value("tokens", { per_token = 1 })

function Program.scalar(type, name) return { parameter(type .. " ", name, { scalar = name }) } end

function Program.scratch(name, offset, writes) return { parameter(pointer(writes), name, { scratch = offset }) } end

-- The pointer and strides of `source`, as `name`. The source is a tensor's name (by default `name`), or
-- { offset, stride } in the scratch. A tensor that the kernel lacks gives no parameters.
function Program:tensor(name, source, writes)
  source = source or name
  if type(source) == "table" then
    return { Program.scratch(name, source.offset, writes)[1], Program.value(name .. "_stride", source.stride)[1] }
  end
  for _, tensor in ipairs(self.kernel.signature.tensors) do
    if tensor.name == source then
      local axes = #tensor.shape - (tensor.table and 1 or 0)
      return {
        parameter(pointer(writes), name, { data = source }),
        axes > 1 and parameter("ws_i64 ", name .. "_stride", { row_stride = source }) or nil,
        axes > 2 and parameter("ws_i64 ", name .. "_expert_stride", { expert_stride = source }) or nil,
      }
    end
  end
  return {}
end

local function declaration(symbol, entry, parameters)
  local lines, line = {}, ""
  for i, item in ipairs(parameters) do
    local text = item.declaration .. (i < #parameters and "," or ")")
    if #line + #text > 108 then lines[#lines + 1], line = line, "" end
    line = line .. (line == "" and "    " or " ") .. text
  end
  lines[#lines + 1] = line
  return ("WS_KERNEL(%d, %d) void %s(\n%s"):format(entry.block, entry.resident or 1, symbol, table.concat(lines, "\n"))
end

-- Adds the entry point { name, template, env, block, lds, resident, grid, parameters } unless it is there, and
-- returns a step that launches it. `parameters` is a list of lists, and `resident` is how many blocks should
-- fit a multiprocessor.
function Program:step(entry)
  local symbol = self.kernel.name .. "_" .. entry.name
  local parameters, args = {}, {}
  for _, group in ipairs(entry.parameters) do
    for _, item in ipairs(group) do parameters[#parameters + 1], args[#args + 1] = item, item.argument end
  end
  local env = { head = declaration(symbol, entry, parameters), block = entry.block, lds = entry.lds or 0 }
  if not self.seen[symbol] then
    self.seen[symbol] = true
    self.entries[#self.entries + 1] = expand(self, entry.template, sizes.merged(entry.env, env))
  end
  return { symbol = symbol, block = entry.block, lds = env.lds, grid = entry.grid, args = args }
end

-- Appends a variant, which starts where the one before it ends unless it says otherwise.
function Program:variant(variant)
  local last = self.variants[#self.variants]
  variant.min_tokens = variant.min_tokens or (last and last.max_tokens + 1 or 1)
  self.variants[#self.variants + 1] = variant
end

-- Hands out one variant's scratch, after `per_token` bytes that are taken already. Each call returns the rule for the
-- next array's offset, and one with no sizes gives the total.
function Program.allot(per_token)
  local fixed = 0
  return function(bytes_per_token, bytes)
    local offset = { per_token = per_token, plus = fixed }
    per_token, fixed = per_token + sizes.round_up(bytes_per_token or 0, 32), fixed + sizes.round_up(bytes or 0, 32)
    return offset
  end
end

function Program:finish()
  local entries = table.concat(self.entries, "\n")
  local texts = { prelude(self.target, self.uses) }
  for i, text in ipairs(self.library) do texts[i + 1] = text() end
  local library = prune(table.concat(texts, "\n"), entries)
  local source = (library .. "\n" .. entries):gsub("\n +#pragma", "\n#pragma")
  return { source = source, variants = self.variants, tunables = self.tunables }
end

return Program
