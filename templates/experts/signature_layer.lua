-- What the signatures of `experts` and `moe` share: the weights, `y` and the scalars.
local TOKENS = require("core.tensors").TOKENS

local SCALE_BLOCK = 128

local function matrices(mlp, hidden)
  local list = {
    { name = "up", rows = mlp.intermediate, columns = hidden },
    { name = "down", rows = hidden, columns = mlp.intermediate },
  }
  if mlp.formats.gate then table.insert(list, 1, { name = "gate", rows = mlp.intermediate, columns = hidden }) end
  return list
end

-- The shared MLP has no `experts`, and so one axis fewer.
local function add_mlp(add, prefix, mlp, hidden)
  local function shape(rows, columns) return mlp.experts and { mlp.experts, rows, columns } or { rows, columns } end
  local function blocks(size) return (size + SCALE_BLOCK - 1) // SCALE_BLOCK end
  local list = matrices(mlp, hidden)
  for _, matrix in ipairs(list) do
    add(prefix .. matrix.name, mlp.formats[matrix.name], shape(matrix.rows, matrix.columns))
  end
  for _, matrix in ipairs(list) do
    if mlp.formats[matrix.name] == "fp8_block" then
      add(prefix .. matrix.name .. "_scale", "f32", shape(blocks(matrix.rows), blocks(matrix.columns)))
    end
  end
  for _, matrix in ipairs(mlp.biases and list or {}) do
    add(matrix.name .. "_bias", "f32", { mlp.experts, matrix.rows })
  end
end

-- Adds the tensors, and returns the scalars.
return function(add, config)
  add_mlp(add, "", config, config.hidden)
  if config.expert_scale then add("expert_scale", "f32", { config.experts }) end
  if config.shared then add_mlp(add, "shared_", config.shared, config.hidden) end
  if config.shared and config.shared.gated then add("shared_mix", "f32", { config.hidden }) end
  add("y", config.dtype, { TOKENS, config.hidden }, "input_output")
  return { { name = "beta", type = "f32" }, { name = "first_expert", type = "i32" } }
end
