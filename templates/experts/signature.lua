local tensors = require "core.tensors"
local add_layer = require "experts.signature_layer"

return function(config)
  local list, add = tensors.list()
  add("x", config.dtype, { tensors.TOKENS, config.hidden })
  add("ids", "i32", { tensors.TOKENS, config.k })
  add("weights", "f32", { tensors.TOKENS, config.k })
  return { tensors = list, scalars = add_layer(add, config) }
end
