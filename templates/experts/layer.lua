-- What the decode and the prefill kernels share: a layer's matrices, its slots and its scratch.
local Matrix = require "experts.matrix"
local Program = require "kernel.program"
local sizes = require "kernel.sizes"

local Layer = {}
Layer.__index = Layer

-- The routed experts, or the shared one. `first` lists the matrices before the activation.
local function new_mlp(program, config, own, prefix)
  local routed = prefix == ""
  local function matrix(name, length) return Matrix.new(program, prefix .. name, own.formats[name], length, routed) end
  local mlp = {
    name = routed and "routed" or "shared", routed = routed, intermediate = own.intermediate, limit = own.limit,
    gate = config.activation ~= "relu2" and matrix("gate", config.hidden) or nil,
    up = matrix("up", config.hidden), down = matrix("down", own.intermediate),
    biases = routed and config.biases,
  }
  mlp.first = mlp.gate and { mlp.gate, mlp.up } or { mlp.up }
  return mlp
end

function Layer.new(program)
  local config = program.kernel.config
  local self = setmetatable({ program = program, config = config, align = {} }, Layer)
  program:use("bytes", "maths")
  program:include("kernel/pieces.hip.in")
  self.routed = new_mlp(program, config, config, "")
  self.shared = config.shared and new_mlp(program, config, config.shared, "shared_")
  self.mlps = { self.routed, self.shared }
  self.mixes = config.shared and config.shared.gated
  for _, mlp in ipairs(self.mlps) do
    for _, matrix in ipairs { mlp.up, mlp.down, mlp.gate } do self.align[matrix.name] = matrix.aligns and 16 or nil end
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
    Program.scalar("int", "first_expert"),
  } do
    table.move(group, 1, #group, #list + 1, list)
  end
  return list, ("const ws_slots slots = {ids, ids_stride, weights, weights_stride, %s, first_expert};")
    :format(self.config.expert_scale and "expert_scale" or "nullptr")
end

-- Hands out one variant's scratch. Each call returns the rule for the next array's offset, and one with no
-- sizes gives the total.
function Layer.scratch(per_token)
  local fixed = 0
  return function(bytes_per_token, bytes)
    local offset = { per_token = per_token, plus = fixed }
    per_token, fixed = per_token + sizes.round_up(bytes_per_token or 0, 32), fixed + sizes.round_up(bytes or 0, 32)
    return offset
  end
end

return Layer
