-- An operation that only the tests' copy of the program has. Its kernel does nothing, and its one tunable stays
-- as it is when those of the real kernels change.
local fields = require "core.fields"
local tensors = require "core.tensors"

local function signature()
  local list, add = tensors.list()
  add("y", "f32", { tensors.TOKENS, 1 }, "output")
  return { tensors = list, scalars = {} }
end

local function plan(kernel, target, choices)
  local choice = choices.batch or { rows = 1, waves = 1 }
  if choice.waves > kernel.config.most_waves then kernel.fail("most_waves", "%d waves do not fit", choice.waves) end
  local step = {
    symbol = kernel.name, block = choice.waves * target.wave, args = {},
    grid = { { per_token = 1, base = choice.rows - 1, divisor = choice.rows } },
  }
  return {
    source = ('extern "C" __attribute__((global)) void %s() {}\n'):format(kernel.name),
    variants = { { name = "batch", min_tokens = 1, steps = { step } } },
  }
end

local function tunables()
  return { { name = "batch", tokens = { 64 }, candidates = { { rows = 4, waves = 2 }, { rows = 32, waves = 8 } } } }
end

return {
  fields = { most_waves = fields.integer(1, 8, 8) }, check = function() end, signature = signature, plan = plan,
  tunables = tunables,
}
