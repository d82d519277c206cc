-- compressed-tensors, which LLM Compressor writes. Each of its groups gives a scheme to the modules that it targets.
local Record = require "models.exporters.record"
local schemes = require "models.schemes"

local KEYS = "config_groups format quantization_status global_compression_ratio sparsity_config"
local GROUP_KEYS = "targets weights format input_activations output_activations"
local WEIGHT_KEYS = [[num_bits type symmetric strategy group_size block_structure dynamic actorder scale_dtype zp_dtype
  observer observer_kwargs]]

local function int4(weights, plain_format)
  local scale_dtype = weights:choice("scale_dtype", false, { ["torch.float16"] = "f16", ["torch.bfloat16"] = "bf16" })
  schemes.require(weights, "strategy", "group")
  return schemes.int4(weights, "compressed", "group_size", nil, not weights:boolean("symmetric", true),
    scale_dtype or plain_format())
end

local function fp8(weights)
  local strategy = weights:text("strategy", weights:raw("group_size") and "group" or "tensor")
  if strategy == "block" then
    return schemes.fp8_in_blocks(weights, "block_structure")
  elseif strategy == "group" then
    local function refuse()
      schemes.refuse(weights, "%s gives FP8 in groups", weights:name("group_size"))
    end
    return weights:raw("scale_dtype") == "torch.uint8" and schemes.fp8_as_bf16(refuse) or refuse()
  end
  schemes.require(weights, "strategy", "channel", "tensor")
  return schemes.fp8_channel
end

local function fp4(weights)
  local scheme = weights:choice("group_size", nil, { [16] = schemes.nvfp4, [32] = schemes.mxfp4 })
  schemes.require(weights, "strategy", scheme == schemes.nvfp4 and "tensor_group" or "group")
  return scheme
end

local kinds = { int4 = int4, float8 = fp8, float4 = fp4 }
-- The values of `format` under which each scheme lies as a kernel needs it.
local layouts = {
  int4_packed = { "pack-quantized" }, fp8_block = { "float-quantized", "naive-quantized" },
  fp8_channel = { "float-quantized", "naive-quantized" }, bf16 = { "mxfp8-quantized" },
  nvfp4_planar = { "nvfp4-pack-quantized" }, mxfp4_planar = { "mxfp4-pack-quantized" },
}

local function scheme_of(source, group, plain_format)
  group:refuse_other_keys(GROUP_KEYS)
  local weights = group:object("weights")
  if not weights then
    return nil
  end
  weights:refuse_other_keys(WEIGHT_KEYS)
  schemes.require(weights, "actorder", false, "weight", "static")
  schemes.require(weights, "dynamic", false)
  local kind, bits = weights:choice("type", "int", { int = "int", float = "float" }), weights:integer("num_bits", 8)
  if not kinds[kind .. bits] then
    schemes.refuse(weights, "%s is %d, of the type %s", weights:name("num_bits"), bits, kind)
  elseif kind == "float" then
    schemes.require(weights, "symmetric", true)
  end
  local scheme = kinds[kind .. bits](weights, plain_format)
  local holder = group:raw("format") and group or source
  if holder:raw("format") ~= "mixed-precision" then
    schemes.require(holder, "format", table.unpack(layouts[scheme.format]))
  end
  return scheme
end

-- `plain_format` gives the model's own type, which int4's scales have.
return function(source, plain_format)
  local record, groups = Record.new(source, KEYS, "whole"), source:object("config_groups")
  schemes.require(source, "quantization_status", "compressed", "frozen")
  local sparsity = source:object("sparsity_config")
  if sparsity then
    schemes.require(sparsity, "format", "dense")
  end
  if not groups and not source:raw("kv_cache_scheme") then
    source:refuse("%s is missing. Name the experts' format with --format", source:name("config_groups"))
  end
  for name in pairs(groups and groups.keys or {}) do
    local group = groups:object(name)
    local choice = Record.choice(function() return scheme_of(source, group, plain_format) end)
    local list = record:add_targets(group, "targets", "whole")
    for _, target in ipairs(group:raw("targets") and group:texts("targets") or { "Linear" }) do
      if target ~= "Linear" then
        list:add(target, choice)
      elseif record.default then
        group:refuse('%s has "Linear", and so has another group', group:name("targets"))
      else
        record.default = choice
      end
    end
  end
  return record
end
