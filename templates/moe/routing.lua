-- The launches of `moe` that come before the experts: the router's product, in f32, and the router.
local Gemm = require "gemm.steps"
local Router = require "router.steps"
local sizes = require "kernel.sizes"

local Routing = {}
Routing.__index = Routing

local MOST_FUSED_EXPERTS = 1024 -- more would take the registers that the experts' loads need

-- The products by token count, each { name, step, tile, up_to }. A block's time is mostly the bytes that it reads, so
-- the tiles grow as soon as they still fill the chip.
local function products_of(gemm)
  local target = gemm.program.target
  local waves, rows = 256 // target.wave, gemm.gemm.n >= 2 * target.units and 2 or 1
  local function vector(name, m, own_rows, split, up_to)
    local tile = { m = m, rows = own_rows, waves = waves, split = split }
    return { name = name, step = Gemm.vector_step, tile = tile, up_to = up_to }
  end
  local products = { one = vector("one", 1, rows, waves), vector("few", 4, 2 * rows, waves, 32) }
  local deep, tiled = gemm:deep_tile(32, 16), sizes.merged(gemm:tile(32, 32, 128, 1), { split = 4, buffers = 4 })
  if deep and gemm:copies(tiled) then
    products[2] = vector("many", 8, 4, 2, gemm:tokens_to_fill(8, 16, 1.5))
    products[3] = { name = "deep", step = Gemm.tiled_step, tile = deep, up_to = gemm:tokens_to_fill(32, 16, 1) }
  else
    products[2] = vector("many", 8, 4, 2, math.max(64, gemm:tokens_to_fill(32, 64, 1)))
    tiled = gemm:tile(32, 64, 128, 128 // target.wave)
  end
  products[#products + 1] = { name = "tiled", step = Gemm.tiled_step, tile = tiled }
  return products
end

function Routing.new(program, choices)
  local config = program.kernel.config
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

  self.products, self.limits = products_of(self.gemm), {}
  for _, product in ipairs(self.products) do
    product.up_to = (choices.logit_limits or {})[product.name] or product.up_to
    if (product.up_to or 0) > (self.limits[#self.limits] or 0) then table.insert(self.limits, product.up_to) end
  end
  return self
end

local function product_step(self, tokens, one, unaligned)
  if unaligned and self.align then
    return self.gemm:vector_step("logits_unaligned", sizes.merged(self.products[1].tile, { unaligned = true }))
  end
  local chosen = one and self.products.one
  for _, product in ipairs(self.products) do chosen = chosen or tokens <= (product.up_to or tokens) and product end
  local name = "logits_" .. chosen.name
  return chosen.step(self.gemm, name, sizes.merged(chosen.tile, self.choices[name]))
end

-- The launches for up to `tokens`. For `one` token or so, the router may come second instead: the experts'
-- first launch then runs it.
function Routing:steps(tokens, one, unaligned)
  local router, steps = self.config.router, { product_step(self, tokens, one, unaligned) }
  if one and router.select == "top_k" and self.config.apply_weights == "output"
    and router.experts <= MOST_FUSED_EXPERTS and self.router.row_lds <= 4096 then
    return steps, self.router
  end
  steps[2] = tokens <= self.router.few_tokens and self.router:few_step() or self.router:batch_step()
  return steps
end

return Routing
