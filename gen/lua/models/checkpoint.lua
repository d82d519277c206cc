-- What the safetensors beside a config say of each layer. Their headers are read where every shard is there, and
-- otherwise the index, which has only names. A tensor is { name, path, suffix }, and from a header also
-- { dtype, values }.
local modules = require "models.modules"
local refuse = require("core.errors").refuse
local Source = require "models.source"
local tensor_names = require "models.tensor_names"

local checkpoint = {}

local INDEX = "model.safetensors.index.json"

function checkpoint.refuse(tensor, format, ...)
  refuse("%s: the tensor %s %s", tensor.path, Source.show(tensor.name), format:format(...))
end

local function sorted_keys(map)
  local keys = {}
  for key in next, map do
    keys[#keys + 1] = key
  end
  table.sort(keys)
  return keys
end

local function measure(tensor, entry)
  if type(entry) ~= "table" or type(entry.dtype) ~= "string" or not entry.dtype:find("^[%w_]+$")
    or type(entry.shape) ~= "table" then
    checkpoint.refuse(tensor, "has no dtype or shape in the header")
  end
  tensor.dtype, tensor.values = entry.dtype, 1.0
  for _, length in ipairs(entry.shape) do
    tensor.values = tensor.values * (type(length) == "number" and length
      or checkpoint.refuse(tensor, "has a shape that is not a list of numbers"))
  end
end

-- One tensor stands for that part of all the experts, and counts them. So they must be alike.
local function add_part(stored, role, tensor)
  local first = stored[role.part]
  if role.part == "unused" then
    return
  elseif not first then
    tensor.stacked, tensor.count = not role.expert, 1
    stored[role.part] = tensor
  elseif first.suffix ~= tensor.suffix or first.dtype ~= tensor.dtype or first.values ~= tensor.values
    or first.stacked or not role.expert then
    checkpoint.refuse(tensor, "is stored otherwise than %s, but a kernel's experts have one format and size",
      Source.show(first.name))
  else
    first.count = first.count + 1
  end
end

local function has_fact(facts, fact)
  local derived = {
    some_bias = facts.select_bias or facts.logit_bias, image_bias = facts.family.image_bias,
    gated = facts.shared and facts.shared.gated, latent = facts.latent > 0,
  }
  return derived[fact] or fact ~= "latent" and facts[fact]
end

local function add_to_layer(found, facts, role, tensor)
  if role.unknown then
    checkpoint.refuse(tensor, "belongs to the router or the experts, and import does not know what it does")
  elseif role.vector and not has_fact(facts, role.vector) or role.shared and not facts.shared
    or role.part == "bias" and (role.shared or not facts.biases)
    or role.matrix and role.matrix:find("^gate") and facts.activation == "relu2" then
    checkpoint.refuse(tensor, "has no place in the rule that the config gives this layer")
  elseif role.expert and role.expert >= facts.experts then
    checkpoint.refuse(tensor, "is beyond the config's %d experts", facts.experts)
  elseif role.vector == "image_bias" then
    facts.image_bias = "gate.bias_vl"
  elseif role.router then
    found.router[role.router] = tensor
  elseif role.matrix then
    local mlp = found[role.shared and "shared" or "routed"]
    mlp[role.matrix] = mlp[role.matrix] or {}
    add_part(mlp[role.matrix], role, tensor)
  end
end

local function add_tensors(self, path, entries, has_headers)
  for _, name in ipairs(sorted_keys(entries)) do
    local index, role = tensor_names.parse(name, self.naming)
    local tensor, facts = { name = name, path = path, suffix = role and role.suffix }, self.by_index[index]
    if role and facts then
      if has_headers then
        measure(tensor, entries[name])
      end
      self.layers[index] = self.layers[index] or { router = {}, routed = {}, shared = {} }
      add_to_layer(self.layers[index], facts, role, tensor)
    elseif role and (role.other_tower or index and index >= self.layer_count) then
      self.has_other_experts = self.has_other_experts or name:find("experts")
    elseif role and not index then
      checkpoint.refuse(tensor, "belongs to a router or to experts, but to none of the model's layers")
    elseif role and (role.certain or not role.unknown) then
      checkpoint.refuse(tensor, "belongs to a router or to experts, but the config gives layer %d none", index)
    end
  end
end

-- Without an index, shards are complete if there are as many as their names say.
local function unindexed_shards(files)
  local shards, expected = {}, 1
  for _, name in ipairs(files:ending(".safetensors")) do
    if name:find("^model") then
      shards[#shards + 1], expected = name, tonumber(name:match("%-of%-(%d+)%.") or expected)
    end
  end
  return #shards >= expected and shards or {}
end

local function indexed_shards(map)
  local shards = {}
  for name, shard in next, map.keys do
    shards[type(shard) == "string" and shard or map:text(name)] = true
  end
  return sorted_keys(shards)
end

-- Only names that the folder lists are opened, so an index cannot point outside it.
local function all_present(files, shards)
  local listed = {}
  for _, name in ipairs(files.names) do
    listed[name] = true
  end
  for _, name in ipairs(shards) do
    if not listed[name] or files.readers.kind(files.folder .. name) ~= "file" then
      return false
    end
  end
  return true
end

-- Gives { layers, has_other_experts }. `layers` has, by index, { router, routed, shared }: the router's parts, and
-- each matrix's. Whatever else belongs to a router or to experts is checked against the layer's facts.
function checkpoint.read(model, by_index)
  local self = { layers = {}, by_index = by_index, layer_count = model.layer_count }
  self.naming = modules.naming(model.family)
  local files = model.files
  local has_index = #files:ending(INDEX) > 0 and files.readers.kind(files.folder .. INDEX) == "file"
  local index = has_index and files:source(files.folder .. INDEX, "index")
  local map = index and (index:object("weight_map") or index:refuse("weight_map is missing"))
  local shards = map and indexed_shards(map) or unindexed_shards(files)
  if all_present(files, shards) then
    for _, name in ipairs(shards) do
      local header = files:source(files.folder .. name, "header")
      add_tensors(self, header.path, header.keys, true)
    end
  elseif map then
    add_tensors(self, map.path, map.keys, false)
  end
  return self
end

return checkpoint
