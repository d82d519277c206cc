-- Adds the tensors that hold a router's choice, which `moe` has too.
local TOKENS = require("core.tensors").TOKENS

return function(add, config)
  add("ids", config.ids_dtype, { TOKENS, config.k }, config.select == "given" and "input" or "output")
  add("weights", config.weights_dtype, { TOKENS, config.k }, "output")
end
