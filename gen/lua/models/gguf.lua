-- Reads a GGUF header into the facts of each layer (layer.lua). The architecture and the keys give the rule,
-- and each layer's tensors give its sizes, formats and biases.
local families = require "models.families"
local read_tensors = require "models.gguf_tensors"
local Source = require "models.source"

local AFTER_TOP_K = "softmax after top-k"
local scores = { [0] = false, "softmax", "sigmoid", AFTER_TOP_K, "sqrt_softplus" }

-- Every key that says something of the experts. Those that no rule reads repeat what the tensors show.
local known_keys = {}
for name in ([[expert_count expert_used_count expert_feed_forward_length expert_shared_count
  expert_shared_feed_forward_length expert_group_count expert_group_used_count expert_weights_scale expert_weights_norm
  expert_gating_func expert_latent_length moe_latent_size moe_every_n_layers swiglu_clamp_exp swiglu_clamp_shexp
]]):gmatch("%S+") do
  known_keys[name] = true
end

local function refuse_unknown_keys(keys)
  for full_name, value in pairs(keys.keys) do
    local name = full_name:sub(1, #keys.prefix) == keys.prefix and full_name:sub(#keys.prefix + 1) or ""
    local about_experts = name:find("^expert") or name:find("^moe_") or name:find("^swiglu") or name:find("^rout")
    if about_experts and value ~= 0 and not known_keys[name] then
      keys:refuse("%s is not a key that import knows, and may change what the experts compute", keys:name(name))
    end
  end
end

-- The tensors of each layer that has experts or their router, by what follows "blk.N.".
local function sparse_layers(source, tensors)
  local blocks, sparse, indices = {}, {}, {}
  for name, tensor in pairs(tensors) do
    local digits, rest = name:match("^blk%.(%d+)%.(.*)$")
    if rest and rest:find("^ffn_%a+%.%d+%.weight$") then
      source:refuse("%s is one expert's matrix: the file has an old layout, with a tensor for each expert. Convert "
        .. "the model again with today's llama.cpp", Source.show(name))
    elseif digits then
      local index = tonumber(digits)
      if index >= Source.MAX_LAYERS then
        source:refuse("the tensors name layers above the limit of %d", Source.MAX_LAYERS)
      end
      blocks[index] = blocks[index] or {}
      blocks[index][rest] = tensor
      sparse[index] = sparse[index] or rest:find("^ffn_gate_inp%.") or rest:find("^ffn_.*_exps%.")
    end
  end
  for index in pairs(sparse) do
    indices[#indices + 1] = index
  end
  return indices, blocks
end

local function find_family(source, architecture, keys, sparse)
  local family, shown = families.by_architecture[architecture], Source.show(architecture)
  if families.unsupported[architecture] then
    source:refuse("architecture %s is not supported: %s", shown, families.unsupported[architecture])
  elseif not sparse and (keys:raw("expert_count") or 0) == 0 then
    source:refuse("architecture %s is a dense model here: none of its layers has experts", shown)
  elseif not family then
    source:refuse("architecture %s is unknown, and a file's keys alone do not give its routing rule", shown)
  elseif not sparse then
    source:refuse("this %s file has an expert_count, but no expert tensors", shown)
  end
  return family
end

-- Early files of GLM-4.7-Flash have no expert_gating_func, and only their sizes tell them from DeepSeek V2.
local function is_glm_flash(keys, tensors)
  local layers, embedding = keys:raw("block_count"), tensors["token_embd.weight"]
  return (layers == 47 or layers == 48) and (keys:raw("vocab_size") or embedding and embedding[2]) == 154880
end

local function read_groups(keys, family, facts)
  local count = keys:integer("expert_group_count", false)
  if not count and family.deepseek2 and facts.experts >= 160 then
    keys:note("The file has no group keys, so experts are chosen from all, as llama.cpp does with it. DeepSeek "
      .. "V2 and V3 were trained with groups: import their config.json to see which.")
  end
  if not count or count <= 1 then
    return nil
  end
  local by_max = family.deepseek2 and facts.score == "softmax" and not facts.select_bias
  if by_max then
    keys:note('Groups rank by their best score, as in DeepSeek V2. llama.cpp ranks them by "top2".')
  end
  return { count = count, keep = keys:size("expert_group_used_count"), score = by_max and "max" or "top2" }
end

local function read_router(keys, family, facts, default_score)
  local reads, renormalizes = family.gguf_reads, family.gguf_renormalizes ~= false
  if reads.renormalize ~= nil then
    renormalizes = keys:boolean("expert_weights_norm", reads.renormalize)
  end
  facts.renormalize = renormalizes and family.renormalize
  facts.score = reads.score and keys:choice("expert_gating_func", false, scores) or default_score
  if facts.score == AFTER_TOP_K then
    if facts.select_bias then
      keys:refuse("%s is 3, which with exp_probs_b.bias is a rule that no spec has", keys:name("expert_gating_func"))
    end
    facts.score, facts.renormalize = "softmax", true
  end
  local scale = keys:number("expert_weights_scale", 0)
  facts.k, facts.scale = keys:size("expert_used_count"), scale > 0 and scale or 1
  facts.groups = read_groups(keys, family, facts)
end

local function read_activation(keys, family, facts)
  local reads = family.gguf_reads
  facts.activation, facts.limit = family.activation or "swiglu", reads.limit or family.defaults.limit
  if facts.activation == "swiglu_clamp" or facts.activation == "swiglu_late_clamp" then
    facts.limit = keys:number("swiglu_clamp_exp", facts.limit)
    facts.shared_limit = keys:number("swiglu_clamp_shexp", reads.shared_limit or facts.limit)
    return
  end
  for _, name in ipairs { "swiglu_clamp_exp", "swiglu_clamp_shexp" } do
    local limit = keys:number(name, 0)
    if limit ~= 0 and limit ~= facts.limit then
      keys:refuse("%s is %g, a limit that this architecture's %s does not have", keys:name(name), limit,
        facts.activation)
    end
  end
  if facts.activation == "situ" then
    keys:require_constant("activation.situ_beta", 4, "situ")
    keys:require_constant("activation.situ_linear_beta", 25, "situ")
  end
end

-- A file may add multi-token prediction layers to the model's own, and leave them out of its lists of limits.
local function lacks_limit(keys, index)
  local limits, extra = keys:raw("swiglu_clamp_exp"), keys:integer("nextn_predict_layers", 0)
  return type(limits) == "table" and extra > 0 and index >= #limits and index >= keys:size("block_count") - extra
end

return function(source, format, tensors)
  local architecture = source:text("general.architecture")
  local keys = source:within { prefix = architecture .. "." }
  local indices, blocks = sparse_layers(source, tensors)
  local family = find_family(source, architecture, keys, #indices > 0)
  refuse_unknown_keys(keys)
  local default_score = family.deepseek2 and is_glm_flash(keys, tensors) and "sigmoid"
    or family.gguf_reads.score or family.score
  local layers = {}
  for _, index in ipairs(indices) do
    if #layers > 0 and lacks_limit(keys, index) then
      keys:note("Layer %d, for multi-token prediction, is left out: the file gives no limit for it.", index)
    else
      local at = keys:at(index)
      local facts = read_tensors(at, family, blocks[index], format)
      read_router(at, family, facts, default_score)
      read_activation(at, family, facts)
      layers[#layers + 1] = facts
    end
  end
  return family, layers
end
