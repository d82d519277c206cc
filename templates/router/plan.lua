local Program = require "kernel.program"
local Router = require "router.steps"

return function(kernel, target, choices)
  local program = Program.new(kernel, target, choices)
  local router = Router.new(program, kernel.config, "logits")
  program:variant { name = "few", max_tokens = router.few_tokens, edges = {}, steps = { router:few_step() } }
  local batch, edges = router:batch_step()
  program:variant { name = "batch", edges = edges, steps = { batch } }
  return program:finish()
end
