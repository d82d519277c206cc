-- What the signatures of `experts` and `moe` share: the weights, `y` and the scalars.
local tensors = require "core.tensors"

-- `mlp` is the layer or its shared MLP, which has no `experts`.
local function add_mlp(add, prefix, mlp, config)
  local matrices = {}
  for _, name in ipairs { "gate", "up", "down" } do
    local rows, columns = mlp.intermediate, config.hidden
    if name == "down" then rows, columns = columns, rows end
    local format = mlp.formats[name]
    matrices[#matrices + 1] = format and { name = prefix .. name, format = format, rows = rows, columns = columns }
  end
  tensors.add_matrices(add, matrices, config, mlp.experts)
  for _, matrix in ipairs(mlp.biases and matrices or {}) do
    add(matrix.name .. "_bias", "f32", { mlp.experts, matrix.rows })
  end
end

-- Adds the tensors, and returns the scalars.
return function(add, config)
  add_mlp(add, "", config, config)
  if config.expert_scale then add("expert_scale", "f32", { config.experts }) end
  if config.shared then add_mlp(add, "shared_", config.shared, config) end
  if config.shared and config.shared.gated then add("shared_mix", "f32", { config.hidden }) end
  add("y", config.dtype, { tensors.TOKENS, config.hidden }, "input_output")
  return { { name = "beta", type = "f32" }, { name = "first_expert", type = "i32" } }
end
