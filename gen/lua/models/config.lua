-- Reads a config.json into the facts of each layer (layer.lua).
local families = require "models.families"
local schedules = require "models.schedules"
local Source = require "models.source"
local read_storage = require "models.storage"

local keys = {
  experts = { "num_experts", "num_local_experts", "n_routed_experts", "moe_num_experts" },
  k = {
    "num_experts_per_tok", "num_experts_per_token", "experts_per_token", "top_k_experts", "moe_k", "moe_topk",
    "moe_top_k",
  },
  latent = { "moe_latent_size", "routed_expert_hidden_size" },
  shared_width = {
    "shared_expert_intermediate_size", "shared_intermediate_size", "moe_shared_expert_intermediate_size",
    "share_expert_dim", "share_expert_dims",
  },
  shared_count = { "n_shared_experts", "num_shared_experts", "num_shared_expert", "moe_num_shared_experts" },
  score = { "scoring_func", "moe_router_activation_func" },
  renormalize = { "norm_topk_prob", "moe_renormalize" },
  scale = { "routed_scaling_factor", "moe_router_scaling_factor" },
  groups = { "n_group", "num_expert_group" },
  select_bias = { "use_routing_bias", "use_expert_bias" },
  activation = { "hidden_act", "hidden_activation" },
}

local scores = { softmax = "softmax", sigmoid = "sigmoid", sqrtsoftplus = "sqrt_softplus" }
local gated_activations = {
  silu = "swiglu", swish = "swiglu", gelu_pytorch_tanh = "geglu", gelu_new = "geglu", situ = "situ",
}

-- Where wrappers keep the language model's keys.
local NESTS = { "text_config", "thinker_config", "language_config", "llm_config" }

-- The config and the objects around it, innermost first.
local function levels_of(outer)
  local levels = { outer }
  for name in function() return levels[1]:first(NESTS) end do
    table.insert(levels, 1, levels[1]:object(name))
  end
  return levels
end

-- The first key, at any depth, that counts experts.
local function experts_key(config)
  for name, value in pairs(config.keys) do
    if type(value) == "number" and value > 0 and name:find("experts$") then
      return config:name(name)
    end
    local inner = type(value) == "table" and value[1] == nil and experts_key(config:object(name))
    if inner then
      return inner
    end
  end
end

local function family_named(name)
  return name and families.by_model_type[name:sub(-5) == "_text" and name:sub(1, -6) or name]
end

-- The text model's own type decides, but for the wrappers whose code never looks at it.
local function find_family(outer, config)
  local outer_name = outer:text("model_type", false)
  local name = config:text("model_type", outer_name or nil)
  local family = family_named(outer_name)
  family = family and family.names_text_config and family or family_named(name)
  local shown = Source.show(name) .. (outer_name and outer_name ~= name and " in " .. Source.show(outer_name) or "")
  if families.unsupported[name] then
    outer:refuse("model_type %s is not supported: %s", shown, families.unsupported[name])
  elseif not family and experts_key(outer) then
    outer:refuse("model_type %s is unknown. It has experts (%s), but a config's keys alone do not give its routing "
      .. "rule", shown, experts_key(outer))
  elseif not family then
    outer:refuse("model_type %s is a dense model or an unknown one: the file names no experts", shown)
  end
  return family, shown
end

-- One part of the rule. Where the family fixes it, the model's code ignores the file, and so do we.
local function setting(config, family, name, read, ...)
  local default, fixed = family.defaults[name], family[name]
  if default ~= nil then
    return read(config, keys[name], default, ...)
  end
  fixed = ({ score = fixed, scale = 1, renormalize = fixed ~= nil, select_bias = fixed ~= nil })[name]
  if read(config, keys[name], fixed, ...) ~= fixed then
    config:note("The config's %s is not used: this family's code in transformers does not read it.",
      table.concat(keys[name], " or "))
  end
  return fixed
end

local function read_groups(config, family)
  local defaults, score = family.defaults.groups, "top2"
  if family.defaults.topk_method then
    score = config:choice("topk_method", false, { greedy = false, group_limited_greedy = "max" })
    defaults = score and {}
  end
  local count = defaults and config:integer(keys.groups, defaults.count) or 0
  return count > 1 and { count = count, keep = config:size("topk_group", defaults.keep), score = score } or nil
end

local function read_router(config, family, facts)
  facts.experts, facts.k = config:size(keys.experts), config:size(keys.k)
  facts.score = setting(config, family, "score", config.choice, scores)
  facts.select_bias = setting(config, family, "select_bias", config.boolean)
  facts.scale = setting(config, family, "scale", config.number)
  facts.renormalize = setting(config, family, "renormalize", config.boolean) and family.renormalize
  if family.defaults.floor then
    local floor = config:number("moe_norm_min", family.defaults.floor)
    facts.renormalize = floor == 0 or { floor = floor }
  end
  facts.groups = read_groups(config, family)
end

local function read_activation(config, family, facts)
  local activation = family.activation or "swiglu"
  if activation == "swiglu_oai" then
    config:require_constant("swiglu_alpha", 1.702, activation)
  elseif activation == "relu2" then
    config:choice("mlp_hidden_act", activation, { relu2 = activation })
  elseif activation == "swiglu_clamp" then
    config:choice(keys.activation, activation, { silu = activation, swish = activation })
  elseif activation == "swiglu_late_clamp" then
    for limit, name in pairs { limit = "swiglu_limits", shared_limit = "swiglu_limits_shared" } do
      local list = config:raw(name)
      facts[limit] = type(list) == "table" and #list == 0 and 0 or config:number(name, 0)
    end
  else
    activation = config:choice(keys.activation, activation, gated_activations)
  end
  if activation == "situ" then
    config:require_constant("activation_situ_beta", 4, activation)
    config:require_constant("activation_situ_linear_beta", 25, activation)
  end
  facts.activation = activation
  facts.limit = facts.limit or family.defaults.limit and config:number("swiglu_limit", family.defaults.limit)
end

local function read_intermediate(config, family)
  return config:size(config:first(family.intermediate) or family.intermediate)
end

local function read_shared(config, rule, intermediate)
  local count = config:integer(keys.shared_count, rule.count or false)
  local width = count == 0 and 0 or config:integer(keys.shared_width, count and count * intermediate or rule.default)
  if width == 0 then
    return nil
  end
  local bias_key = rule.bias_key or "mlp_bias"
  if config:boolean(bias_key, false) then
    config:refuse("%s is true, but a spec's shared expert has no biases", config:name(bias_key))
  end
  return { intermediate = width, gated = rule.gated }
end

local function read_layer(config, family)
  local facts = { family = family, width = config:size("hidden_size") }
  facts.intermediate = read_intermediate(config, family)
  facts.latent = family.latent and config:integer(keys.latent, 0) or 0
  facts.latent_norm = config:boolean("latent_moe_use_norm", false)
  facts.logit_bias, facts.biases, facts.expert_scale = family.logit_bias, family.biases, family.expert_scale
  facts.shared = family.shared and read_shared(config, family.shared, facts.intermediate)
  read_router(config, family, facts)
  read_activation(config, family, facts)
  return facts
end

return function(outer, format, files)
  local levels = levels_of(outer)
  local config = levels[1]
  local family, shown = find_family(outer, config)
  local count, kind_of = (family.schedule or schedules.all)(config)
  local layers = {}
  for index = 0, count - 1 do
    local kind = kind_of(index)
    if kind and config:at(index):integer(keys.experts) > 0 then
      local facts = read_layer(config:at(index), family)
      facts.index, facts.hashed = index, kind == "hash"
      layers[#layers + 1] = facts
    end
  end
  if #layers == 0 then
    outer:refuse("model_type %s is a dense model here: none of its layers has experts", shown)
  end
  read_storage({ levels = levels, files = files, family = family, layers = layers, layer_count = count }, format)
  outer:note(family.config_note)
  return family, layers
end
