-- Collects one kernel's source and variants. An entry's parameter list gives both its C declaration and the
-- arguments of its launch steps, so the two cannot disagree.
local prelude = require "prelude"
local sizes = require "kernel.sizes"

local Program = {}
Program.__index = Program

function Program.new(kernel, target)
  return setmetatable({ kernel = kernel, target = target, uses = {}, texts = {}, seen = {}, variants = {} }, Program)
end

-- Asks for optional parts of the prelude.
function Program:use(...)
  for _, part in ipairs { ... } do self.uses[part] = true end
end

-- Appends a template's text, unless `key` (by default its path) is there already.
function Program:include(path, env, key)
  if self.seen[key or path] then return end
  self.seen[key or path] = true
  self.texts[#self.texts + 1] = render(path, sizes.merged({ target = self.target, sizes = sizes }, env))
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
      return {
        parameter(pointer(writes), name, { data = source }),
        #tensor.shape > 1 and parameter("ws_i64 ", name .. "_stride", { row_stride = source }) or nil,
        #tensor.shape > 2 and parameter("ws_i64 ", name .. "_expert_stride", { expert_stride = source }) or nil,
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
  self:include(entry.template, sizes.merged(entry.env, env), symbol)
  return { symbol = symbol, block = entry.block, lds = env.lds, grid = entry.grid, args = args }
end

-- Appends a variant, which starts where the one before it ends unless it says otherwise.
function Program:variant(variant)
  local last = self.variants[#self.variants]
  variant.min_tokens = variant.min_tokens or (last and last.max_tokens + 1 or 1)
  self.variants[#self.variants + 1] = variant
end

function Program:finish()
  local source = prelude(self.target, self.uses) .. "\n" .. table.concat(self.texts, "\n")
  return { source = source, variants = self.variants }
end

return Program
