-- The launches of `moe` that come before the experts: the router's product, in f32, and the router.
local Gemm = require "gemm.steps"
local Router = require "router.steps"
local sizes = require "kernel.sizes"

local Routing = {}
Routing.__index = Routing

local MOST_FUSED_EXPERTS = 1024 -- more would take the registers that the experts' loads need

function Routing.new(program, choices)
  local config, target = program.kernel.config, program.target
  local router = sizes.merged(config.router, { logits_dtype = "f32" })
  local stride = sizes.round_up(4 * router.experts, 32)
  local logits = { offset = 0, stride = stride }
  local self = setmetatable({ config = config, choices = choices, scratch_per_token = stride }, Routing)
  self.router = Router.new(program, router, logits, choices)
  self.gemm = Gemm.new(program, {
    n = router.experts, k = router.hidden or config.hidden, type = "f32",
    x = { source = router.hidden and "router_x" or "x", type = config.dtype },
    w = { source = "router", type = config.formats.router }, y = { source = logits, type = "f32" },
    bias = router.logit_bias and "logit_bias" or nil,
  })
  self.align = self.gemm.align

  local waves = 256 // target.wave
  local rows = router.experts >= 2 * target.units and 2 or 1
  local many = math.max(64, self.gemm:tokens_to_fill(32, 64, 1))
  local limits = sizes.merged({ few = 32, many = many }, choices.logit_limits)
  self.limits = { limits.few, limits.many }
  self.products = {
    one = { m = 1, rows = rows, waves = waves, split = waves },
    few = { m = 4, rows = 2 * rows, waves = waves, split = waves },
    many = { m = 8, rows = 4, waves = waves, split = 2 },
  }
  return self
end

local function product_step(self, tokens, one, unaligned)
  local gemm = self.gemm
  if unaligned and self.align then
    return gemm:vector_step("logits_unaligned", sizes.merged(self.products.few, { unaligned = true }))
  end
  local size = one and "one" or tokens <= self.limits[1] and "few" or tokens <= self.limits[2] and "many"
  local name = "logits_" .. (size or "tiled")
  if size then return gemm:vector_step(name, sizes.merged(self.products[size], self.choices[name])) end
  local tile = gemm:tile(32, 64, 128, 128 // gemm.program.target.wave)
  return gemm:tiled_step(name, sizes.merged(tile, self.choices[name]))
end

-- The launches for up to `tokens`. For `one` token or so, the router may come second instead: the experts'
-- first launch then runs it.
function Routing:steps(tokens, one, unaligned)
  local router, steps = self.config.router, { product_step(self, tokens, one, unaligned) }
  if one and router.select == "top_k" and self.config.apply_weights == "output"
    and router.experts <= MOST_FUSED_EXPERTS and self.router.row_lds <= 4096 then
    return steps, self.router
  end
  steps[2] = tokens <= self.limits[1] and self.router:few_step() or self.router:batch_step()
  return steps
end

return Routing
