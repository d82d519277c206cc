local tensors = require "core.tensors"
local add_choice = require "router.signature_choice"

return function(config)
  local list, add = tensors.list()
  add("logits", config.logits_dtype, { tensors.TOKENS, config.experts })
  if config.select_bias then add("bias", "f32", { config.experts }) end
  add_choice(add, config)
  return { tensors = list, scalars = {} }
end
