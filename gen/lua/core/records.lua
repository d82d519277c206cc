-- Turns signatures and plans into tables with the fields of runtime/bundle_format.h, for gen/bundle.c.
local rules = require "core.rules"

local records = {}

local MAX_TENSORS, MAX_SCALARS, MAX_STEPS, MAX_ARGS = 64, 8, 16, 192
local roles = { input = 1, output = 2, input_output = 3 }
local scalar_types = { f32 = 0, i32 = 1 }
local arg_kinds = {
  value = { code = 0 },
  scratch = { code = 1 },
  data = { code = 2, list = "tensors" },
  row_stride = { code = 3, list = "tensors" },
  expert_stride = { code = 4, list = "tensors" },
  scalar = { code = 5, list = "scalars" },
}

local function map(list, longest, what, convert)
  if #list > longest then error(("%d %s are above the limit of %d"):format(#list, what, longest)) end
  local result = {}
  for index, item in ipairs(list) do result[index] = convert(item) end
  return result
end

local function whole(value, what)
  return math.tointeger(value) or error(("%s must be a whole number, not %s"):format(what, value))
end

-- From 0, as the bundle counts.
local function index_of(list, name)
  for index, item in ipairs(list) do
    if item.name == name then return index - 1 end
  end
  error(("the plan names %s, which the signature lacks"):format(name))
end

local function arg_record(arg, signature)
  for key, value in pairs(arg) do
    local kind = arg_kinds[key]
    if kind then
      local index = kind.list and index_of(signature[kind.list], value) or 0
      if key == "expert_stride" and signature.tensors[index + 1].table then
        error(("the plan passes an expert stride for %s, which is a table"):format(value))
      end
      return { kind = kind.code, index = index, rule = rules.complete(kind.list and 0 or value) }
    end
  end
  error("an argument of the plan has no kind")
end

local function entry_of(step, entries)
  local block, lds = whole(step.block, "a step's block"), whole(step.lds or 0, "a step's lds")
  for index, entry in ipairs(entries) do
    if entry.symbol == step.symbol then
      assert(entry.block == block and entry.dynamic_lds == lds, step.symbol .. ": its steps differ in block or lds")
      return index - 1
    end
  end
  entries[#entries + 1] = { symbol = step.symbol, block = block, dynamic_lds = lds, arg_count = #step.args }
  return #entries - 1
end

local function step_record(step, signature, entries)
  return {
    entry = entry_of(step, entries),
    x = rules.complete(step.grid[1]), y = rules.complete(step.grid[2] or 1), z = rules.complete(step.grid[3] or 1),
    args = map(step.args, MAX_ARGS, "arguments", function(arg) return arg_record(arg, signature) end),
  }
end

-- From { tensor's name = bytes } to a number for each tensor.
local function multiples(by_name, signature)
  local list = {}
  for index = 1, #signature.tensors do list[index] = 0 end
  for name, bytes in pairs(by_name) do
    assert(bytes <= 128 and bytes & (bytes - 1) == 0, "an alignment is a power of two, up to 128")
    list[index_of(signature.tensors, name) + 1] = bytes
  end
  return list
end

local function variant_record(variant, signature, entries)
  return {
    name = variant.name,
    min_tokens = whole(variant.min_tokens or 1, "min_tokens"),
    max_tokens = whole(variant.max_tokens or math.maxinteger, "max_tokens"),
    alignment = multiples(variant.align or {}, signature),
    ends = next(variant.ends or {}) and multiples(variant.ends, signature) or {},
    scratch = rules.complete(variant.scratch or 0),
    steps = map(variant.steps, MAX_STEPS, "steps", function(step) return step_record(step, signature, entries) end),
  }
end

function records.build(kernel, target, variants)
  local build = {
    target = target.name, chips = table.concat(target.chips, " "), wave = target.wave, entries = {}, variants = {},
    amd_flags = table.concat(target.amd_flags or {}, " "), nvidia_flags = table.concat(target.nvidia_flags or {}, " "),
  }
  for index, variant in ipairs(variants) do
    build.variants[index] = variant_record(variant, kernel.signature, build.entries)
  end
  return build
end

function records.kernel(kernel)
  return {
    name = kernel.name,
    operation = kernel.operation,
    layers = kernel.config.layers or {},
    builds = {},
    tensors = map(kernel.signature.tensors, MAX_TENSORS, "tensors", function(tensor)
      return {
        name = tensor.name, type = tensor.type, role = roles[tensor.role], rank = #tensor.shape, shape = tensor.shape,
        row_bytes = tensor.row_bytes, alignment = tensor.alignment, table = tensor.table and 1 or 0,
      }
    end),
    scalars = map(kernel.signature.scalars, MAX_SCALARS, "scalars", function(scalar)
      return { name = scalar.name, type = scalar_types[scalar.type] }
    end),
  }
end

-- The digest of a kernel's signature, as docs/bundles.md defines it and runtime/signature.c checks it.
function records.digest(kernel)
  local FNV_BASIS, FNV_PRIME = 0xcbf29ce484222325, 0x100000001b3
  local record, lines = records.kernel(kernel), {}
  for _, t in ipairs(record.tensors) do
    lines[#lines + 1] =
      ("%s %s %d %d %d %d %d\n"):format(t.name, t.type, t.role, t.table, t.shape[1], t.shape[2] or 0, t.shape[3] or 0)
  end
  for _, scalar in ipairs(record.scalars) do lines[#lines + 1] = ("%s %d\n"):format(scalar.name, scalar.type) end
  local text, digest = table.concat(lines), FNV_BASIS
  for at = 1, #text do digest = (digest ~ text:byte(at)) * FNV_PRIME end
  return digest
end

return records
