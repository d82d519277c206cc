local tensors = require "core.tensors"

return function(config)
  local list, add = tensors.list()
  add("x", config.dtype, { tensors.TOKENS, config.k })
  if config.format then
    tensors.add_matrices(add, { { name = "w", format = config.format, rows = config.n, columns = config.k } }, config)
  else
    add("w", config.dtype, { config.n, config.k })
  end
  add("y", config.out, { tensors.TOKENS, config.n }, "input_output")
  return { tensors = list, scalars = { { name = "beta", type = "f32" } } }
end
