-- The launches of `moe` that come before the experts: the router's product, in f32, and the router.
local Dense = require "gemm.dense"
local Router = require "router.steps"
local matmul = require "matmul"
local schedules = require "matmul.schedules"
local sizes = require "kernel.sizes"

local Routing = {}
Routing.__index = Routing

local MOST_FUSED_EXPERTS = 1024 -- more would take the registers that the experts' loads need
Routing.MOST_FUSED_LDS = 4096

function Routing.new(program)
  local config, tables = program.kernel.config, schedules.of(program.target)
  local router = sizes.merged(config.router, { logits_dtype = "f32" })
  local stride = sizes.round_up(4 * router.experts, 32)
  local logits = { offset = 0, stride = stride }
  local self = setmetatable({ config = config, scratch_per_token = stride }, Routing)
  self.router = Router.new(program, router, logits)
  self.dense = Dense.new(program, {
    n = router.experts, k = router.hidden or config.hidden, type = "f32",
    x = { source = router.hidden and "router_x" or "x", type = config.dtype },
    w = { source = "router", type = config.formats.router }, y = { source = logits, type = "f32" },
    bias = router.logit_bias and "logit_bias" or nil,
  })
  self.conditions = self.dense.conditions
  local products = self.dense:variants(config.batch_invariant and tables.invariant_logits or tables.logits)
  self.one = table.remove(products, 1)
  self.ranges = matmul.ranges(program, products)
  return self
end

local function product_step(self, tokens, one, unaligned)
  local chosen = unaligned and self.ranges[1] or one and self.one
  for _, range in ipairs(self.ranges) do chosen = chosen or tokens <= (range.up_to or tokens) and range end
  local name = "logits_" .. (unaligned and "unaligned" or chosen.name)
  return self.dense:step(name, self.dense:choose(name, chosen.row, nil, unaligned))
end

-- The launches for up to `tokens`. For `one` token or so, the router may come second instead: the experts'
-- first launch then runs it.
function Routing:steps(tokens, one, unaligned)
  local router = self.config.router
  local steps = { product_step(self, tokens, one, unaligned and next(self.conditions) ~= nil) }
  if one and router.select == "top_k" and self.config.apply_weights == "output"
    and router.experts <= MOST_FUSED_EXPERTS and self.router.row_lds <= Routing.MOST_FUSED_LDS then
    return steps, self.router
  end
  steps[2] = tokens <= self.router.few_tokens and self.router:few_step() or self.router:batch_step()
  return steps
end

return Routing
