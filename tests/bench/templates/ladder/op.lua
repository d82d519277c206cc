-- An operation for the tests of `tune`. On the card of card.c its variant `few` takes 10 us a token, and `many` takes
-- 280 and 1 a token, so `few` is the faster up to 31 tokens. `limit` is where its table changes between them.
local fields = require "core.fields"
local tensors = require "core.tensors"

local KERNEL = 'extern "C" __attribute__((global)) void %s(float *) {}\n'
local FEW, MANY = "few_cost_0_10", "many_cost_280_1"

local function signature()
  local list, add = tensors.list()
  add("y", "f32", { tensors.TOKENS, 1 }, "output")
  return { tensors = list, scalars = {} }
end

local function limit_of(kernel, choices)
  return choices and choices.limit_few and choices.limit_few.tokens or kernel.config.limit
end

local function plan(kernel, target, choices)
  local function steps(symbol)
    return { { symbol = symbol, block = target.wave, args = { { data = "y" } }, grid = { { per_token = 1 } } } }
  end
  local limit = limit_of(kernel, choices)
  return {
    source = KERNEL:format(FEW) .. KERNEL:format(MANY),
    variants = {
      { name = "few", min_tokens = 1, max_tokens = limit, steps = steps(FEW) },
      { name = "many", min_tokens = limit + 1, steps = steps(MANY) },
    },
  }
end

-- The boundary may halve or double in one pass.
local function tunables(kernel, _, choices)
  local limit, candidates, tokens = limit_of(kernel, choices), {}, {}
  for i, quarters in ipairs { 2, 3, 4, 6, 8 } do
    candidates[i] = { tokens = limit * quarters // 4 }
    tokens[i] = candidates[i].tokens
  end
  return { { name = "limit_few", tokens = tokens, candidates = candidates } }
end

return {
  fields = { limit = fields.integer(4, 1024, 32) },
  check = function() end, signature = signature, plan = plan, tunables = tunables,
}
