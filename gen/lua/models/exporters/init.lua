-- Finds every record (record.lua) of a checkpoint's quantisation: in the config at any level, and in files beside it.
local compressed_tensors = require "models.exporters.compressed_tensors"
local int4 = require "models.exporters.int4"
local makers = require "models.exporters.makers"
local modelopt = require "models.exporters.modelopt"
local schemes = require "models.schemes"
local Source = require "models.source"

local FP8_KEYS = {
  fmt = true, scale_fmt = true, weight_block_size = true, activation_scheme = true, modules_to_not_convert = true,
  ignored_layers = true,
}

-- Model Optimizer may add its keys to the original's, so that one object holds two records.
local function fp8(source)
  if not source:first { "quant_algo", "moe_quant_algo" } then
    return makers.fp8(source)
  end
  local original, later = {}, {}
  for name, value in pairs(source.keys) do
    (FP8_KEYS[name] and original or later)[name] = value
  end
  return makers.fp8(source:within { keys = original }), modelopt(source:within { keys = later })
end

-- By `quant_method`.
local readers = {
  fp8 = fp8, fbgemm_fp8 = makers.fbgemm_fp8, mxfp4 = makers.mxfp4,
  modelopt = modelopt, modelopt_fp4 = modelopt, modelopt_mixed = modelopt,
  awq = int4.awq, gptq = int4.gptq, auto_round = int4.auto_round,
  compressed_tensors = compressed_tensors, sparseml = compressed_tensors,
  quark = require "models.exporters.quark",
}

-- Older files have no `quant_method`, but a key that only one exporter writes.
local telltales = {
  { "quant_algo", "modelopt" }, { "kv_cache_quant_algo", "modelopt" }, { "config_groups", "compressed_tensors" },
  { "w_bit", "awq" }, { "desc_act", "gptq" },
}

local CONFIG_KEYS = { quantization_config = true, compression_config = true, quantization = true }
local SIDE_FILES = { "hf_quant_config.json", "quantize_config.json", "quant_config.json", "quantization_config.json" }

local function method_of(source)
  local method = source:text("quant_method", false)
  if method then
    return readers[method:lower():gsub("-", "_")] or schemes.refuse_key(source, "quant_method")
  end
  for _, telltale in ipairs(telltales) do
    if source:raw(telltale[1]) ~= nil then
      return readers[telltale[2]]
    end
  end
  local shown = {}
  for name, value in pairs(source.keys) do
    if #shown < 4 and type(value) ~= "table" then
      shown[#shown + 1] = source:name(name) .. " is " .. Source.show(value)
    end
  end
  schemes.refuse(source, "%s is missing, and %s: that is a scheme%s", source:name("quant_method"),
    #shown > 0 and table.concat(shown, ", ") or "the keys beside it are unknown",
    source:raw("bits") and source:raw("group_size") and ", such as MLX's" or "")
end

local function add_records(records, source, plain_format)
  -- Model Optimizer's own file has its keys one level down.
  if source:raw("quantization") and not source:raw("quant_algo") then
    source:refuse_other_keys("quantization producer quant_method")
    source = source:object("quantization")
  end
  if next(source.keys) ~= nil then
    for _, record in ipairs { method_of(source)(source, plain_format) } do
      records[#records + 1] = record
    end
  end
end

local function add_config_records(records, config, plain_format)
  for name, value in pairs(config.keys) do
    if CONFIG_KEYS[name] then
      add_records(records, config:object(name), plain_format)
    elseif name:find("quant") and not name:find("quantizer") and value and value ~= 0 then
      config:within { keys = { [name] = value } }:refuse_other_keys("")
    end
  end
end

return function(levels, files, plain_format)
  local records = {}
  for _, config in ipairs(levels) do
    add_config_records(records, config, plain_format)
  end
  for _, name in ipairs(SIDE_FILES) do
    local source = files:beside(name)
    if source then
      add_records(records, source, plain_format)
    end
  end
  for _, name in ipairs(#records == 0 and files:ending(".json") or {}) do
    if name:lower():find("quant") and next(files:source(files.folder .. name).keys) then
      levels[1]:refuse("%s beside it is not a file that import knows, and may say how the experts are stored. Name "
        .. "their format with --format", Source.show(name))
    end
  end
  return records
end
