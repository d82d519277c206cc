local tensors = require "core.tensors"

return function(config)
  local list, add = tensors.list()
  add("x", config.dtype, { tensors.TOKENS, config.k })
  add("w", config.dtype, { config.n, config.k })
  add("y", config.out, { tensors.TOKENS, config.n }, "input_output")
  return { tensors = list, scalars = { { name = "beta", type = "f32" } } }
end
