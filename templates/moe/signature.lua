local tensors = require "core.tensors"
local add_choice = require "router.signature_choice"
local add_layer = require "experts.signature_layer"

return function(config)
  local router = config.router
  local list, add = tensors.list()
  add("x", config.dtype, { tensors.TOKENS, config.hidden })
  if router.hidden then add("router_x", config.dtype, { tensors.TOKENS, router.hidden }) end
  add("router", config.formats.router, { config.experts, router.hidden or config.hidden })
  if router.select_bias then add("bias", "f32", { config.experts }) end
  if router.logit_bias then add("logit_bias", "f32", { config.experts }) end
  local scalars = add_layer(add, config)
  add_choice(add, router)
  return { tensors = list, scalars = scalars }
end
