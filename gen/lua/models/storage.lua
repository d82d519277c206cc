-- Gives each layer of a config its formats. The checkpoint's tensors, where they are at hand, say whether a matrix
-- is quantised. Its keys and files (declared.lua) say how, and the two must agree.
local checkpoint = require "models.checkpoint"
local Declared = require "models.declared"
local schemes = require "models.schemes"

local dtypes = { float32 = "f32", float16 = "f16", bfloat16 = "bf16" }
local plain_types = { F32 = "f32", F16 = "f16", BF16 = "bf16" }
local type_bits = { I32 = 32, F4 = 4, F4_E2M1 = 4 }

local function model_format(levels)
  for _, config in ipairs(levels) do
    local name = config:first { "dtype", "torch_dtype" }
    if name then
      return dtypes[config:raw(name)] or schemes.refuse_key(config, name)
    end
  end
  return "bf16"
end

-- A matrix is { facts, shared, name, rows, columns, experts, parts }, where `parts` are its tensors, if seen.
local function matrix_of(facts, found, shared, name)
  local mlp = found and found[shared and "shared" or "routed"] or {}
  local fused = name ~= "down" and mlp.gate_up
  if fused and mlp[name] then
    checkpoint.refuse(select(2, next(mlp[name])), "is there beside one that holds both gate and up")
  end
  local rows = (shared and facts.shared or facts).intermediate
  local columns = facts.latent > 0 and facts.latent or facts.width
  if name == "down" then
    rows, columns = columns, rows
  end
  return {
    facts = facts, shared = shared, name = name, parts = fused or mlp[name],
    rows = fused and 2 * rows or rows, columns = columns, experts = shared and 1 or facts.experts,
  }
end

-- A latent model's shared expert is not in the spec.
local function matrices_of(facts, found)
  local list = {}
  for _, shared in ipairs { false, facts.shared and facts.latent == 0 or nil } do
    for _, name in ipairs { "down", "up", facts.activation ~= "relu2" and "gate" or nil } do
      list[#list + 1] = matrix_of(facts, found, shared, name)
    end
  end
  return list
end

local function check_size(matrix, tensor, values_per_expert)
  local expected = values_per_expert * (tensor.stacked and matrix.experts or 1)
  if tensor.values and tensor.values ~= expected then
    checkpoint.refuse(tensor, "has %.0f entries, where the config gives %.0f", tensor.values, expected)
  end
end

local function check_type(tensor, allowed, scheme)
  if tensor.dtype and not allowed[tensor.dtype] then
    checkpoint.refuse(tensor, "is %s, which does not fit the config's %s", tensor.dtype, scheme.format)
  end
end

local function check_parts(matrix, scheme)
  local parts = matrix.parts
  local needed = { codes = true, scale = true, zero = scheme.zeros, global = scheme.parts.global }
  for _, part in ipairs { "codes", "scale", "global", "zero", "order" } do
    local tensor = parts[part]
    if tensor and not needed[part] and scheme.parts[part] == nil then
      checkpoint.refuse(tensor, "has no place in the config's %s", schemes.name(scheme))
    elseif needed[part] and not tensor then
      checkpoint.refuse(parts.codes, "lacks the %s tensor that the config's %s has", part, schemes.name(scheme))
    elseif tensor and tensor.count ~= parts.codes.count then
      checkpoint.refuse(tensor, "is there for only some of the experts, but a kernel's experts have one format")
    end
  end
end

local function check_quantised(matrix, scheme)
  local codes, scale = matrix.parts.codes, matrix.parts.scale
  if scheme.codes_name and scheme.codes_name ~= codes.suffix then
    checkpoint.refuse(codes, "is not the %s that the config's scheme has", scheme.codes_name)
  end
  check_parts(matrix, scheme)
  check_type(codes, scheme.codes, scheme)
  check_type(scale, scheme.scales, scheme)
  check_size(matrix, codes, matrix.rows * matrix.columns * scheme.bits / (type_bits[codes.dtype] or 8))
  -- A scale for a whole matrix, or for each half of a fused one.
  local per_tensor = scheme.per_tensor and scale.values and scale.values <= 2 * (scale.stacked and matrix.experts or 1)
  if scheme.rows and not per_tensor then
    check_size(matrix, scale,
      math.ceil(matrix.rows / scheme.rows) * math.ceil(matrix.columns / (scheme.columns or matrix.columns)))
  end
end

-- What the tensors show: "plain", "quantised", or nil where they show too little.
local function evidence(matrix)
  local parts = matrix.parts or {}
  local codes, other = parts.codes, parts.scale or parts.global or parts.zero or parts.order
  if not codes then
    return other and checkpoint.refuse(other, "has no weights beside it")
  elseif other or codes.suffix ~= "weight" or codes.dtype and not plain_types[codes.dtype] then
    return "quantised"
  end
  return (codes.dtype or codes.stacked or codes.count == matrix.experts) and "plain" or nil
end

-- Gives a scheme, or the format of a plain matrix.
local function storage_of(matrix, declared, ask_lists)
  local scheme = ask_lists and declared:scheme(matrix.facts, matrix.shared, matrix.name) or nil
  if matrix.evidence == "plain" then
    check_size(matrix, matrix.parts.codes, matrix.rows * matrix.columns)
    return nil, plain_types[matrix.parts.codes.dtype]
  elseif matrix.evidence == "quantised" then
    scheme = declared:scheme(matrix.facts, matrix.shared, matrix.name, true) or checkpoint.refuse(matrix.parts.codes,
      "is quantised, and neither the config nor a file beside it says how. Name its format with --format")
  end
  if scheme and scheme.refuse_if_routed and not matrix.shared then
    scheme.refuse_if_routed()
  elseif matrix.evidence then
    check_quantised(matrix, scheme)
  end
  return scheme
end

-- One kernel has one kind of int4.
local function set_int4(source, matrix, scheme)
  local facts, scale = matrix.facts, matrix.parts and matrix.parts.scale
  local own = { group = scheme.group, zeros = scheme.zeros }
  own.scale_dtype = scale and plain_types[scale.dtype] or scheme.scale_dtype
  if own.scale_dtype == "f32" then
    schemes.refuse(source, "the model's dtype is float32, and so are the scales of its int4 weights")
  end
  for field, value in pairs(facts.int4 or {}) do
    if own[field] ~= value then
      source:refuse("the int4 matrices of layer %d differ in `%s`, of which a kernel has one", facts.index, field)
    end
  end
  facts.int4 = own
  source:note(scheme.zeros and scheme.zeros_note or nil)
end

local function set_format(matrix, format)
  local mlp = matrix.shared and matrix.facts.shared or matrix.facts
  mlp.formats = mlp.formats or { router = not matrix.shared and "f32" or nil }
  mlp.formats[matrix.name] = format
end

local function read_formats(model, matrices, by_index)
  local source = model.levels[#model.levels]
  local function plain_format()
    return model_format(model.levels)
  end
  local declared, ask_lists = Declared.read(model, plain_format), false
  for _, matrix in ipairs(matrices) do
    matrix.evidence = evidence(matrix)
    ask_lists = ask_lists or not matrix.evidence
  end
  for _, matrix in ipairs(matrices) do
    local scheme, format = storage_of(matrix, declared, ask_lists)
    set_format(matrix, scheme and scheme.format or format or plain_format())
    source:note(scheme and scheme.note)
    if scheme and scheme.group then
      set_int4(source, matrix, scheme)
    end
  end
  if ask_lists then
    declared:refuse_unused(by_index)
  end
end

local function check_router(source, facts, router)
  local codes = router.codes
  if router.scale or codes and codes.suffix ~= "weight" then
    source:note("The checkpoint's router is quantised. Decode it to f32 when loading.")
  elseif codes and codes.values and codes.values ~= facts.experts * facts.width then
    checkpoint.refuse(codes, "has %.0f entries, where the config gives %d experts of width %d", codes.values,
      facts.experts, facts.width)
  end
end

-- `model` is { levels, files, family, layers, layer_count }, and `chosen` is --format.
return function(model, chosen)
  local source, by_index, matrices = model.levels[#model.levels], {}, {}
  for _, facts in ipairs(model.layers) do
    by_index[facts.index] = facts
  end
  local tensors = checkpoint.read(model, by_index)
  for _, facts in ipairs(model.layers) do
    local found = tensors.layers[facts.index]
    check_router(source, facts, found and found.router or {})
    table.move(matrices_of(facts, found), 1, 6, #matrices + 1, matrices)
  end
  if chosen then
    for _, matrix in ipairs(matrices) do
      set_format(matrix, chosen)
    end
  else
    read_formats(model, matrices, by_index)
  end
  if chosen == "mxfp4" then
    source:note("mxfp4 is in ggml's layout: each block's scale comes first, and byte j holds values j and j + 16. "
      .. "Safetensors keep the scales apart and neighbours in one byte, so repack those when loading.")
  end
  source:note("`router` is f32 here, as are all biases and other vectors. Widen them when loading, or set "
    .. "formats.router to the checkpoint's type.")
  if tensors.has_other_experts then
    source:note("The checkpoint has experts outside the model's own layers, as for multi-token prediction. They are "
      .. "not in this spec.")
  end
end
