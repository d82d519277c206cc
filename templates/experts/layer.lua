-- What the decode and the prefill kernels share: a layer's operands and its slots.
local Operand = require "matmul.operands"
local Program = require "kernel.program"
local direct = require "matmul.loops.direct"

local Layer = {}
Layer.__index = Layer

-- The routed experts, or the shared one. `first` lists the operands before the activation.
local function new_mlp(layer, own, prefix)
  local config, routed = layer.config, prefix == ""
  local function operand(name, length)
    local options = { stacked = routed, biased = routed and config.biases }
    table.insert(layer.operands, Operand.new(layer.program, prefix .. name, own.formats[name], length, options))
    return layer.operands[#layer.operands]
  end
  local mlp = {
    name = routed and "routed" or "shared", routed = routed, intermediate = own.intermediate, limit = own.limit,
    gate = config.activation ~= "relu2" and operand("gate", config.hidden) or nil,
    up = operand("up", config.hidden), down = operand("down", own.intermediate),
  }
  mlp.first = mlp.gate and { mlp.gate, mlp.up } or { mlp.up }
  return mlp
end

function Layer.new(program)
  local config = program.kernel.config
  local self = setmetatable({ program = program, config = config, operands = {} }, Layer)
  self.routed = new_mlp(self, config, "")
  self.shared = config.shared and new_mlp(self, config.shared, "shared_")
  self.mlps = { self.routed, self.shared }
  self.mixes, self.tabled = config.shared and config.shared.gated, config.addressing == "table"
  -- The two kinds of tile add in different orders, so `batch_invariant` keeps to one. Decode can follow a direct one.
  if config.batch_invariant then
    local mixed = direct.problem(self.routed.first) or self.shared and direct.problem(self.shared.first)
    self.loop = (mixed or config.tile) and "staged" or "direct"
  end
  program:include("experts/layer.hip.in", { config = config, layer = self })
  program:include("experts/activation.hip.in", { config = config })
  return self
end

-- The parameters that ws_slots is made of, and the C text that makes it.
function Layer:slots(writes)
  local program, list = self.program, {}
  for _, group in ipairs {
    program:tensor("ids", nil, writes), program:tensor("weights", nil, writes), program:tensor("expert_scale"),
    self.tabled and { program:tensor("held", "up")[1] } or {}, Program.scalar("int", "first_expert"),
  } do
    table.move(group, 1, #group, #list + 1, list)
  end
  return list, ("ws_slots slots = {ids, ids_stride, weights, weights_stride, %s%sfirst_expert};")
    :format(self.config.expert_scale and "expert_scale, " or "", self.tabled and "held, " or "")
end

return Layer
