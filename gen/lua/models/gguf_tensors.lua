-- What the tensors of one GGUF layer say: sizes, formats, biases and scales. Dimensions are fastest first.
local formats = require "formats"
local Source = require "models.source"

local Block = {}
Block.__index = Block

function Block:refuse(name, format, ...)
  self.keys:refuse("blk.%d.%s %s", self.keys.layer, name, format:format(...))
end

local function show(dims)
  local rank = #dims
  while rank > 1 and dims[rank] == 1 do
    rank = rank - 1
  end
  return "{" .. table.concat(dims, ", ", 1, rank) .. "}"
end

function Block:need(name)
  return self.tensors[name] or self:refuse(name, "is missing")
end

-- Checks the shape, and marks the tensor as one that the spec accounts for.
function Block:take(name, dims)
  local tensor = self:need(name)
  for i = 1, #tensor do
    if tensor[i] ~= (dims[i] or 1) then
      self:refuse(name, "is %s, where the layer's other sizes give %s", show(tensor), show(dims))
    end
  end
  self.taken[name] = true
  return formats.by_name[tensor.type]
end

function Block:matrix(name, dims)
  local format = self:take(name, dims)
  self.matrices[#self.matrices + 1] = { stem = name:sub(1, -#".weight" - 1), count = dims[3] or 1 }
  self.has_nvfp4 = self.has_nvfp4 or self.tensors[name].type == "nvfp4"
  if not format and not self.format then
    self:refuse(name, "is %s, which no kernel reads. Requantise the model, or convert the weights and name their "
      .. "format with --format", self.tensors[name].type)
  elseif self.format and format ~= formats.by_name[self.format] then
    self.keys:note("--format differs from the file's own formats, so convert the weights when loading.")
  end
  return self.format or format.name
end

-- Whether the layer has this vector, which the kernel takes in f32.
function Block:vector(name, dims)
  if self.tensors[name] and self:take(name, dims) ~= formats.by_name.f32 then
    self.keys:note("The file's %s is not f32. Widen it when loading.", name)
  end
  return self.tensors[name] ~= nil
end

function Block:router_format(dims)
  local format = self:take("ffn_gate_inp.weight", dims)
  if format and format.values == 1 then
    return format.name
  end
  self.keys:note("The file's ffn_gate_inp.weight is quantised. Decode it to f32 when loading.")
  return "f32"
end

local function read_experts(block, facts, hidden, gated)
  local dims, found = { hidden, facts.intermediate, facts.experts }, facts.formats
  if gated and block.tensors["ffn_gate_up_exps.weight"] then
    found.gate = block:matrix("ffn_gate_up_exps.weight", { hidden, 2 * facts.intermediate, facts.experts })
    found.up = found.gate
    block.keys:note("ffn_gate_up_exps.weight holds each expert's gate rows, then its up rows. Pass it as `gate`, and "
      .. "from row `intermediate` on as `up`, both with an expert stride of twice that many rows.")
  else
    found.gate = gated and block:matrix("ffn_gate_exps.weight", dims) or nil
    found.up = block:matrix("ffn_up_exps.weight", dims)
  end
  found.down = block:matrix("ffn_down_exps.weight", { facts.intermediate, hidden, facts.experts })

  facts.biases = block:vector("ffn_down_exps.bias", { hidden, facts.experts })
  for _, name in ipairs(facts.biases and { "ffn_up_exps.bias", gated and "ffn_gate_exps.bias" or nil } or {}) do
    block:need(name)
    block:vector(name, { facts.intermediate, facts.experts })
  end
end

-- NVFP4's second scale multiplies a matrix's result. A model that is requantised from it keeps them all.
local function read_scales(block, facts)
  local all_routed = true
  for _, matrix in ipairs(block.matrices) do
    all_routed = all_routed and (block.tensors[matrix.stem .. ".scale"] or matrix.stem:find("shexp"))
  end
  if block.has_nvfp4 or all_routed then
    for _, matrix in ipairs(block.matrices) do
      facts.global_scales = block:vector(matrix.stem .. ".scale", { matrix.count }) or facts.global_scales
      -- This one is for quantising activations, and changes no weight.
      block.taken[matrix.stem .. ".input_scale"] = true
    end
  elseif not facts.biases and not facts.family.apply_weights then
    -- A scale on down's result is one on the slot's weight only while both multiply the same thing.
    facts.expert_scale = block:vector("ffn_down_exps.scale", { facts.experts })
  end
  if facts.global_scales then
    block.keys:note("Each matrix's .scale tensor is its M_global, and ffn_gate_up_exps.scale serves both gate and "
      .. "up. Pass ones where the file has none. No .input_scale is needed.")
  end
end

local function read_selection(block, facts)
  local family, table_name = facts.family, "ffn_gate_tid2eid.weight"
  facts.logit_bias = block:vector("ffn_gate_inp.bias", { facts.experts })
  facts.select_bias = block:vector("exp_probs_b.bias", { facts.experts })
  facts.image_bias = family.image_bias and block:vector("exp_probs_b_vl.bias", { facts.experts })
    and "exp_probs_b_vl.bias"
  if family.hashes then
    block.taken[table_name] = true
    facts.hashed = block.tensors[table_name] ~= nil or facts.index < block.keys:integer("hash_layer_count", 0)
  end
end

local function read_shared(block, facts, gated)
  local down = block.tensors["ffn_down_shexp.weight"]
  if not down then
    return nil
  end
  local dims = { facts.width, down[1] }
  return {
    intermediate = down[1],
    gated = block:vector("ffn_gate_inp_shexp.weight", { facts.width }),
    formats = {
      gate = gated and block:matrix("ffn_gate_shexp.weight", dims) or nil,
      up = block:matrix("ffn_up_shexp.weight", dims),
      down = block:matrix("ffn_down_shexp.weight", { down[1], facts.width }),
    },
  }
end

-- Norms around the layer are the engine's, and so is what the family's note names.
local function is_ours(name, family)
  for _, start in ipairs(family.gguf_beside) do
    if name:sub(1, #start) == start then
      return false
    end
  end
  return name:find("exp") or name:find("rout") or name:find("moe") or name:find("^ffn_") and not name:find("norm")
end

-- A tensor of the router or the experts that the spec leaves out would change the result without a word.
local function refuse_leftovers(block, family)
  for name in pairs(block.tensors) do
    if not block.taken[name] and is_ours(name, family) then
      block.keys:refuse("the tensor %s belongs to the router or the experts, and no spec can apply it",
        Source.show(("blk.%d.%s"):format(block.keys.layer, name)))
    end
  end
end

return function(keys, family, tensors, format)
  local block = setmetatable({ keys = keys, tensors = tensors, format = format, taken = {}, matrices = {} }, Block)
  local router, down = block:need("ffn_gate_inp.weight"), block:need("ffn_down_exps.weight")
  local facts = { family = family, index = keys.layer, intermediate = down[1] }
  facts.width, facts.experts = keys:size("embedding_length", router[1]), keys:size("expert_count", router[2])
  facts.formats = { router = block:router_format { facts.width, facts.experts } }
  facts.latent = family.latent
    and keys:integer({ "moe_latent_size", "expert_latent_length" }, down[2] ~= facts.width and down[2] or 0) or 0
  facts.latent_norm = tensors["ffn_routed_norm.weight"] ~= nil

  local gated = family.activation ~= "relu2"
  read_experts(block, facts, facts.latent > 0 and facts.latent or facts.width, gated)
  facts.shared = read_shared(block, facts, gated)
  read_scales(block, facts)
  read_selection(block, facts)
  refuse_leftovers(block, family)
  return facts
end
