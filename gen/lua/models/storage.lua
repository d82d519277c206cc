-- The format in which the checkpoint beside a config.json holds its experts.
local Source = require "models.source"

local dtypes = { float32 = "f32", float16 = "f16", bfloat16 = "bf16" }

local function refuse(source, name)
  source:refuse("%s is %s, which no kernel reads. Convert the weights, and name their format with --format",
    source:name(name), Source.show(source:raw(name)))
end

-- The first of the sources that has one of the names, and that name.
local function first_with(sources, names)
  for _, source in ipairs(sources) do
    for _, name in ipairs(names) do
      if source:raw(name) ~= nil then
        return source, name
      end
    end
  end
end

local function plain_format(sources)
  local source, name = first_with(sources, { "dtype", "torch_dtype" })
  return not source and "bf16" or dtypes[source:raw(name)] or refuse(source, name)
end

local function fp8_format(quantization)
  local block = quantization:raw("weight_block_size")
  if type(block) ~= "table" or #block ~= 2 or block[1] ~= 128 or block[2] ~= 128 then
    quantization:refuse('quant_method is "fp8", but %s is not [128, 128]. Convert the weights, and name their '
      .. "format with --format", quantization:name("weight_block_size"))
  elseif quantization:text("fmt", "e4m3") ~= "e4m3" then
    refuse(quantization, "fmt")
  end
  quantization:note("The scales of fp8_block are the checkpoint's weight_scale_inv, as f32.%s",
    quantization:raw("scale_fmt") and " Where it holds bytes e, widen them to 2^(e - 127) when loading." or "")
  return "fp8_block"
end

-- The lists hold patterns in each exporter's own syntax, so they are pointed out and not applied.
local function note_exceptions(quantization)
  for _, name in ipairs { "modules_to_not_convert", "ignored_layers" } do
    local list = quantization:raw(name)
    for _, entry in ipairs(type(list) == "table" and list or {}) do
      if type(entry) == "string" and entry:find("expert", 1, true) and entry:sub(-11) ~= "expert_gate" then
        quantization:note("The config's %s leaves some expert weights unquantised. Check `formats` against "
          .. "the checkpoint.", name)
      end
    end
  end
end

local function general_format(sources, fp4_experts)
  local holder = first_with(sources, { "quantization_config" })
  local quantization = holder and holder:object("quantization_config")
  if not quantization or next(quantization.keys) == nil then
    return plain_format(sources)
  end
  note_exceptions(quantization)
  local method = quantization:raw("quant_method")
  if method == "fp8" and (not fp4_experts or quantization:raw("weight_block_size")) then
    return fp8_format(quantization)
  end
  return (method == "mxfp4" or fp4_experts) and "mxfp4" or refuse(quantization, "quant_method")
end

local function all(format)
  return { gate = format, up = format, down = format, router = "f32" }
end

-- Gives { routed, shared }, each a spec's `formats`. `expert_dtype` concerns the routed experts alone.
return function(outer, config, chosen)
  local routed, shared = chosen, chosen
  if not chosen then
    local sources = { config, outer }
    local holder = first_with(sources, { "expert_dtype" })
    local fp4_experts = holder and holder:raw("expert_dtype") == "fp4"
    shared = general_format(sources, fp4_experts)
    routed = fp4_experts and "mxfp4" or shared
  end
  if routed == "mxfp4" then
    outer:note("mxfp4 is in ggml's layout: each block's scale comes first, and byte j holds values j and j + 16. "
      .. "Safetensors keep the scales apart and neighbours in one byte, so repack those when loading.")
  end
  outer:note("`router` is f32 here, as are all biases and other vectors. Widen them when loading, or set "
    .. "formats.router to the checkpoint's type.")
  return { routed = all(routed), shared = all(shared) }
end
