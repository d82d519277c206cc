-- NVIDIA's Model Optimizer. In a config, its `config_groups` only restate `quant_algo` and `quantized_layers`.
local Record = require "models.exporters.record"
local schemes = require "models.schemes"

local KEYS = "quant_algo moe_quant_algo quantized_layers group_size config_groups expert_dtype"

local algorithms = {
  FP8 = schemes.fp8_channel, FP8_PER_CHANNEL_PER_TOKEN = schemes.fp8_channel, FP8_PB_WO = schemes.fp8_block,
  NVFP4 = schemes.nvfp4, W4A16_NVFP4 = schemes.nvfp4,
  MXFP4 = schemes.mxfp4, W4A16_MXFP4 = schemes.mxfp4, W4A8_MXFP4_FP8 = schemes.mxfp4,
}

local function scheme_of(source, key)
  local algorithm = source:text(key):upper()
  local function refuse()
    schemes.refuse_key(source, key)
  end
  local scheme = algorithms[algorithm] or algorithm == "MXFP8" and schemes.fp8_as_bf16(refuse) or refuse()
  if scheme.bits == 4 then
    schemes.require(source, "group_size", scheme.columns)
  end
  return scheme
end

return function(source)
  local record, layers = Record.new(source, KEYS, "parts"), source:object("quantized_layers")
  local algorithm, has_layers = source:text("quant_algo", false), layers and next(layers.keys) ~= nil
  record.partial = not algorithm or algorithm == "MIXED_PRECISION"
  record:add_overrides("quantized_layers", "parts", function(layer)
    layer:refuse_other_keys("quant_algo group_size")
    return scheme_of(layer, "quant_algo")
  end)
  if source:raw("moe_quant_algo") and not has_layers then
    record.routed = Record.choice(function() return scheme_of(source, "moe_quant_algo") end)
  end
  if not record.partial then
    record.default = Record.choice(function() return scheme_of(source, "quant_algo") end)
  elseif not has_layers and not record.routed and (algorithm or not source:raw("kv_cache_quant_algo")) then
    source:refuse("%s is missing, so the file does not say how the experts are stored. Name their format with --format",
      source:name(algorithm and "quantized_layers" or "quant_algo"))
  end
  return record
end
