-- What checkpoints call the matrices of a layer's MLPs. A family's `modules` replaces these defaults:
--
-- root      before "layers.N."
-- block     holds the router and `experts`; false where the layer itself does
-- stacked   whether the block holds each matrix for all experts at once, with no `experts` between
-- shared    the shared expert, within the layer
-- dense     an MLP beside the experts, which is the engine's
-- matrices, shared_matrices   the names of gate, up and down
local modules = {}

local PROJECTIONS = { gate = "gate_proj", up = "up_proj", down = "down_proj" }
local defaults = {
  root = "model.", block = "mlp", shared = "mlp.shared_experts", matrices = PROJECTIONS, shared_matrices = PROJECTIONS,
}

-- A language model alone, and inside the two kinds of wrapper.
local ROOTS = { "model.", "model.language_model.", "language_model.model." }
-- Other parts of a checkpoint that have layers of their own.
local TOWERS = { "mtp", "nextn", "dspark", "draft", "talker", "visual", "vision", "audio", "code2wav", "vit" }

modules.BLOCKS = { mlp = true, block_sparse_moe = true, feed_forward = true, ffn = true, mixer = true, moe = true }

function modules.in_other_tower(name)
  for _, tower in ipairs(TOWERS) do
    if name:find("%f[%w]" .. tower) then
      return true
    end
  end
  return false
end

function modules.naming(family)
  local naming = setmetatable({ roots = { table.unpack(ROOTS) } }, { __index = defaults })
  for key, value in pairs(family.modules) do
    naming[key] = value
  end
  naming.roots[#ROOTS + 1] = family.modules.root
  return naming
end

-- The names within a layer. Exporters that work on a loaded model use transformers' names, which are `other`.
local function spellings_in_layer(naming, module)
  local matrix = module.matrix
  if module.shared then
    return {
      { naming.shared .. "." .. naming.shared_matrices[matrix] },
      { "mlp." .. naming.shared:match("[^.]+$") .. "." .. PROJECTIONS[matrix], other = true },
    }
  end
  local block = naming.block and naming.block .. "." or ""
  local expert = ("experts.%d."):format(module.expert)
  local loaded = naming.dense and "moe." or "mlp."
  local fused = matrix == "down" and "down_proj" or "gate_up_proj"
  return {
    { block .. (naming.stacked and "" or expert) .. naming.matrices[matrix] },
    { loaded .. expert .. PROJECTIONS[matrix], other = true },
    { block .. "experts", other = true },
    { block .. "experts." .. fused, other = true, needs = fused:match("gate_up") },
  }
end

-- Every name that an exporter may have for `module`, which is { layer, matrix, and shared or expert }. Each is
-- { name, other, needs }: an entry of a list must hold the text `needs` to mean it.
function modules.spellings(naming, module)
  local list, layer = {}, ("layers.%d."):format(module.layer)
  for _, spelling in ipairs(spellings_in_layer(naming, module)) do
    for _, root in ipairs(naming.roots) do
      list[#list + 1] = { name = root .. layer .. spelling[1], other = spelling.other, needs = spelling.needs }
    end
  end
  return list
end

return modules
