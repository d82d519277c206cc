-- AMD's Quark. A module takes its own settings, then those of its type, then the global ones.
local Record = require "models.exporters.record"
local schemes = require "models.schemes"

local KEYS = [[global_quant_config layer_quant_config layer_type_quant_config algo_config export quant_mode
  softmax_quant_spec]]
local LAYER_KEYS = "weight bias input_tensors output_tensors target_device"
local WEIGHT_KEYS = [[dtype qscheme group_size block_size ch_axis scale_format scale_type symmetric is_dynamic
  is_scale_quant round_method scale_calculation_mode observer_cls zero_point_type enable_buffer_reuse max_input_numel]]

local function fp4(weight)
  schemes.require(weight, "qscheme", "per_group")
  schemes.require(weight, "ch_axis", -1, 1)
  weight:choice("group_size", nil, { [32] = true })
  weight:choice("scale_format", nil, { e8m0 = true })
  return schemes.mxfp4
end

local function fp8(weight)
  if weight:raw("qscheme") == "per_block" then
    return schemes.fp8_in_blocks(weight, "block_size")
  end
  schemes.require(weight, "qscheme", "per_tensor", "per_channel")
  schemes.require(weight, "symmetric", true)
  if weight:raw("qscheme") == "per_channel" then
    schemes.require(weight, "ch_axis", 0)
  end
  return schemes.fp8_channel
end

local function plain() end

local dtypes = { fp4 = fp4, fp8_e4m3 = fp8, bfloat16 = plain, float16 = plain }

local function scheme_of(layer)
  layer:refuse_other_keys(LAYER_KEYS)
  local raw = layer:raw("weight")
  if type(raw) == "table" and raw[1] ~= nil then
    schemes.refuse(layer, "%s is a quantisation in several stages", layer:name("weight"))
  elseif layer:raw("bias") then
    schemes.refuse(layer, "%s gives quantised biases", layer:name("bias"))
  end
  local weight = layer:object("weight")
  if not weight then
    return nil
  end
  weight:refuse_other_keys(WEIGHT_KEYS)
  schemes.require(weight, "is_scale_quant", false)
  return (dtypes[weight:text("dtype")] or schemes.refuse_key(weight, "dtype"))(weight)
end

-- These fold into the weights. A rotation, for one, would have the engine rotate the activations too.
local function check_algorithms(source)
  local algorithms = source:raw("algo_config")
  for _, algorithm in pairs(type(algorithms) == "table" and algorithms or {}) do
    local name = type(algorithm) == "table" and algorithm.name or algorithm
    schemes.require(source:within { keys = { algo_config = name } }, "algo_config", "awq", "gptq", "gptaq", "qronos",
      "smooth", "autosmoothquant")
  end
end

return function(source)
  local record, export = Record.new(source, KEYS, "whole"), source:object("export")
  check_algorithms(source)
  if export then
    schemes.require(export, "weight_format", "real_quantized")
  end
  local by_type = source:object("layer_type_quant_config")
  if by_type then
    by_type:refuse_other_keys("Linear Conv* Embedding*")
  end
  local default = by_type and by_type:object("Linear") or source:object("global_quant_config")
    or source:refuse("%s is missing", source:name("global_quant_config"))
  record.default = Record.choice(function() return scheme_of(default) end)
  record:add_overrides("layer_quant_config", "whole", scheme_of)
  return record
end
