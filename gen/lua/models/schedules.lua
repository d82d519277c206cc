-- Which layers of a config have experts. A schedule takes the config and gives the number of layers, and a
-- function of a layer (from 0) that gives false, true, or "hash" where a table chooses the experts.
local Source = require "models.source"

local schedules = {}

local function layer_count(config)
  return config:integer("num_hidden_layers", nil, 1, Source.MAX_LAYERS)
end

-- `mlp_layer_types` is what transformers saves, and it overrides a family's older keys.
local function listed_or(config, older)
  if config:raw("mlp_layer_types") == nil then
    return layer_count(config), older
  end
  return layer_count(config), function(layer)
    return config:at(layer):choice("mlp_layer_types", nil, { dense = false, sparse = true })
  end
end

function schedules.all(config)
  return layer_count(config), function()
    return true
  end
end

function schedules.gemma(config)
  return layer_count(config), function()
    return config:boolean("enable_moe_block", false)
  end
end

function schedules.qwen(config)
  local dense, step = config:layer_set("mlp_only_layers") or {}, config:size("decoder_sparse_step", 1)
  return layer_count(config), function(layer)
    return not dense[layer] and (layer + 1) % step == 0
  end
end

function schedules.llama4(config)
  local listed, step = config:layer_set("moe_layers"), config:size("interleave_moe_layer_step", 1)
  return layer_count(config), function(layer)
    return listed and listed[layer] or not listed and (layer + 1) % step == 0
  end
end

-- `moe_layer_freq` is a period, or a flag per layer.
function schedules.after_dense(default)
  return function(config)
    return listed_or(config, function(layer)
      if type(config:raw("moe_layer_freq")) == "table" then
        return config:at(layer):boolean("moe_layer_freq", false)
      end
      return layer >= config:integer("first_k_dense_replace", default) and layer % config:size("moe_layer_freq", 1) == 0
    end)
  end
end

function schedules.lfm2(config)
  return layer_count(config), function(layer)
    return layer >= config:integer("num_dense_layers", 2)
  end
end

function schedules.ernie(config)
  local first, last = config:integer("moe_layer_start_index", 1), config:integer("moe_layer_end_index", -1, -1)
  local step = config:size("moe_layer_interval", 1)
  return layer_count(config), function(layer)
    return layer >= first and (last == -1 or layer <= last) and (layer + 1) % step == 0
  end
end

function schedules.step(config)
  local listed = config:layer_set("moe_layers_enum")
  return listed_or(config, function(layer)
    return listed and listed[layer] or not listed and layer >= 3
  end)
end

function schedules.hashed(config)
  return layer_count(config), function(layer)
    local older = layer < config:integer("num_hash_layers", 3) and "hash" or true
    return config:at(layer):choice("mlp_layer_types", older, { hash_moe = "hash", moe = true })
  end
end

-- The list or the pattern gives the number of layers too.
function schedules.nemotron(config)
  local name = config:raw("layer_types") and "layer_types" or "layers_block_type"
  local list = config:raw(name)
  if type(list) ~= "table" then
    name, list = "hybrid_override_pattern", config:text("hybrid_override_pattern")
    if list:find("[^ME*-]") then
      config:refuse("%s may hold only M, E, * and -", config:name(name))
    end
  end
  if #list > Source.MAX_LAYERS then
    config:refuse("%s is above the limit of %d layers", config:name(name), Source.MAX_LAYERS)
  end
  return #list, function(layer)
    return list[layer + 1] == "moe" or type(list) == "string" and list:sub(layer + 1, layer + 1) == "E"
  end
end

return schedules
