-- AWQ, GPTQ and AutoRound, which packs as one of those two does.
local List = require "models.module_list"
local Record = require "models.exporters.record"
local schemes = require "models.schemes"

local int4 = {}

-- How the weights were calibrated and where they ran, which leaves no trace in their layout.
local CALIBRATION = [[damp* dataset tokenizer true_sequential static_groups act_group_aware batch_size pad_token_id
  model_* max_input_length cache_block_outputs module_name_preceding_first_block block_name_to_quantize backend
  use_cuda_fp16 use_exllama disable_exllama exllama_config do_fuse fuse_max_seq_len modules_to_fuse mse
  autoround_version amp iters lr minmax_lr nsamples seqlen enable_minmax_tuning enable_norm_bias_tuning
  enable_quanted_input gradient_accumulate_steps low_gpu_mem_usage to_quant_block_names quant_block_list
  supported_types act_* ]]
local LAYOUT = "bits group_size sym desc_act data_type scale_dtype pack_dtype format checkpoint_format "

-- A module's own settings replace those of the whole model.
local function scheme_of(source, own, packing)
  local function holder(name)
    return own and own:raw(name) ~= nil and own or source
  end
  if own then
    own:refuse_other_keys(CALIBRATION .. LAYOUT)
    if own:integer("bits", 0) >= 16 then
      return nil
    end
  end
  schemes.require(holder("bits"), "bits", 4)
  schemes.require(holder("data_type"), "data_type", "int")
  schemes.require(holder("pack_dtype"), "pack_dtype", "int32")
  schemes.require(holder("scale_dtype"), "scale_dtype", "torch.float16", "float16", "fp16")
  if holder("desc_act"):boolean("desc_act", false) then
    schemes.refuse(source, "%s is true: the columns' groups are in an order of their own",
      holder("desc_act"):name("desc_act"))
  end
  return schemes.int4(holder("group_size"), packing, "group_size", 128, not holder("sym"):boolean("sym", true))
end

-- AutoAWQ's own file has older names for the width and the group.
function int4.awq(source)
  local record = Record.new(source, CALIBRATION .. LAYOUT .. "zero_point w_bit q_group_size", "substring")
  record.default = Record.choice(function()
    schemes.require(source, "bits", 4)
    schemes.require(source, "w_bit", 4)
    schemes.require(source, "desc_act", false)
    schemes.require(source, "backend", "autoawq", "auto")
    for _, name in ipairs { "version", "format", "checkpoint_format" } do
      schemes.require(source, name, "gemm")
    end
    local group_key = source:first { "q_group_size" } or "group_size"
    return schemes.int4(source, "awq", group_key, 128, source:boolean("zero_point", true))
  end)
  return record
end

-- The keys of `dynamic` are regular expressions. One after "-:" is left alone, and one after "+:" has settings.
local function read_dynamic(record, read)
  local source = record.source
  local dynamic, skipped = source:object("dynamic"), List.new(source, "dynamic", "regex")
  local overrides = record:add_targets(source, "dynamic", "regex")
  for name in pairs(dynamic and dynamic.keys or {}) do
    local list = name:find("^%-:") and skipped or overrides
    list:add(name:gsub("^[-+]:", ""), Record.choice(function() return read(dynamic:object(name)) end))
  end
  table.insert(record.exceptions, skipped)
end

function int4.gptq(source)
  local BLOCK = "modules_in_block_to_quantize"
  local record = Record.new(source, CALIBRATION .. LAYOUT .. "dynamic is_marlin_format method " .. BLOCK, "parts")
  local function read(own)
    schemes.require(source, "is_marlin_format", false)
    schemes.require(source, "method", "gptq")
    local packing = source:choice({ "checkpoint_format", "format" }, "gptq", { gptq = "gptq", gptq_v2 = "gptq_v2" })
    return scheme_of(source, own, packing)
  end
  record.default = Record.choice(read)
  read_dynamic(record, read)
  -- Lists of the only modules that are quantised.
  local stages = source:get(BLOCK, {}, "a list of lists", function(value)
    return type(value) == "table" and value or nil
  end)
  if next(stages) then
    local list = record:add_targets(source, BLOCK, "parts")
    for _, stage in pairs(stages) do
      for _, name in ipairs(source:within { keys = { [BLOCK] = stage } }:texts(BLOCK)) do
        list:add(name, record.default)
      end
    end
    record.default = nil
  end
  return record
end

local packings = {
  ["auto_round:auto_gptq"] = "gptq", ["auto_round:gptq"] = "gptq", ["auto_round:auto_awq"] = "awq",
  ["auto_round:gptqmodel"] = "gptq_v2", auto_round = "gptq_v2",
}

-- These name the stacks of layers that are quantised, and seldom single layers.
local function refuse_single_layers(source)
  local name = "block_name_to_quantize"
  local raw = source:raw(name)
  if table.concat(type(raw) == "table" and source:texts(name) or { source:text(name, "") }):find("layers%.%d") then
    source:refuse("%s names single layers, which import does not apply. Name the experts' format with --format",
      source:name(name))
  end
end

function int4.auto_round(source)
  local record = Record.new(source, CALIBRATION .. LAYOUT .. "packing_format extra_config", "parts")
  refuse_single_layers(source)
  local function read(own)
    return scheme_of(source, own, source:choice("packing_format", "gptq", packings))
  end
  record.default = Record.choice(read)
  record:add_overrides("extra_config", "parts", read)
  return record
end

return int4
