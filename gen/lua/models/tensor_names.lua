-- What each tensor of a safetensors checkpoint is to an MoE layer.
local modules = require "models.modules"

local tensor_names = {}

local function by_word(groups)
  local found = {}
  for meaning, words in pairs(groups) do
    for word in words:gmatch("%S+") do
      found[word] = meaning
    end
  end
  return found
end

local matrices = by_word {
  gate = "gate_proj w1", up = "up_proj w3", down = "down_proj w2 output_linear", gate_up = "gate_up_proj input_linear",
}

-- What follows a matrix's name. The `unused` ones are for quantising activations, or repeat the shape.
local parts = by_word {
  codes = "weight weight_packed qweight blocks",
  scale = "weight_scale weight_scale_inv scale scales scale_inv",
  global = "weight_scale_2 weight_global_scale",
  zero = "qzeros weight_zero_point",
  order = "g_idx",
  bias = "bias",
  unused = "input_scale input_global_scale input_zero_point activation_scale output_scale weight_shape",
}

local shared_experts = by_word { [true] = "shared_experts shared_expert shared_mlp share_expert" }
local routers = by_word { [true] = "gate router gate.wg router.layer router.proj router.gate" }
local latent = by_word {
  [true] = "fc1_latent_proj fc2_latent_proj routed_expert_down_proj routed_expert_up_proj routed_expert_norm",
}

-- Each by the fact (layer.lua) that must hold for a layer to have it.
local vectors = by_word {
  select_bias = [[e_score_correction_bias gate.e_score_correction_bias moe_statics.e_score_correction_bias
    gate.moe_statics.e_score_correction_bias expert_bias router_bias]],
  logit_bias = "router.bias",
  some_bias = "gate.bias",
  image_bias = "gate.bias_vl",
  hashed = "gate.tid2eid",
  gated = "shared_expert_gate.weight",
  expert_scale = "router.per_expert_scale router.scale",
}

-- "gate_proj.weight", or with stacked experts also "down_proj" and "down_proj_blocks".
local function matrix_part(text)
  local name, suffix = text:match("^([%w_]+)%.(.+)$")
  if not name then
    name, suffix = text:match("^([%a_]-_proj)_?(.*)$")
  end
  suffix = suffix == "" and "weight" or suffix
  return matrices[name] and parts[suffix] and { matrix = matrices[name], part = parts[suffix], suffix = suffix }
end

local function role_in_block(text, stacked)
  local first, rest = text:match("^([%w_]+)%.(.+)$")
  if vectors[text] then
    return { vector = vectors[text] }
  elseif first == "experts" then
    local expert, inner = rest:match("^(%d+)%.(.+)$")
    local role = matrix_part(inner or rest)
    if role then
      role.expert = tonumber(expert or "")
    end
    return role
  elseif shared_experts[first] then
    local role = matrix_part(rest)
    if role then
      role.shared = true
    end
    return role
  elseif latent[first] then
    return { vector = "latent" }
  end
  local module, suffix = text:match("^(.+)%.([%w_]+)$")
  if routers[module] and parts[suffix] and suffix ~= "bias" then
    return { router = parts[suffix], suffix = suffix }
  end
  return stacked and matrix_part(text)
end

local function speaks_of_experts(text)
  return text:find("expert") or text:find("router") or text:find("moe") or text:find("shared_mlp")
end

-- Gives the layer, and the tensor's role there, which is one of:
--
-- { matrix, part, suffix, and `shared` or `expert` }   `expert` is nil where one tensor stacks them all
-- { router = part, suffix }, { vector = fact }
-- { unknown = true }   in the block that holds a layer's experts, if it has them; `certain` if its name says so
--
-- or nothing for a tensor that has no bearing on experts. Outside the language model's layers, the layer is false.
function tensor_names.parse(name, naming)
  local root, digits, rest = name:match("^(.-)layers%.(%d+)%.(.+)$")
  if not root or modules.in_other_tower(root) then
    return false, speaks_of_experts(name) and { unknown = true, other_tower = modules.in_other_tower(name) }
  end
  local first, inner = rest:match("^([%w_]+)%.(.+)$")
  local in_block = modules.BLOCKS[first] and first ~= naming.dense
  if not in_block and not speaks_of_experts(rest) then
    return
  end
  local text = in_block and inner or rest
  return tonumber(digits), role_in_block(text, naming.stacked and first == naming.block)
    or { unknown = true, certain = speaks_of_experts(text) }
end

return tensor_names
