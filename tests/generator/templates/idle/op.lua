-- An operation that only the tests' copy of the program has. Its kernel does nothing, and its tunables stay as
-- they are when those of the real kernels change. Each choice gives another code object.
local canonical = require "core.canonical"
local fields = require "core.fields"
local tensors = require "core.tensors"

local SOURCE = [[
extern "C" __attribute__((device, used)) const char choices[] = %q;
extern "C" __attribute__((global)) void %s(float *) {}
]]

local function signature()
  local list, add = tensors.list()
  add("y", "f32", { tensors.TOKENS, 1 }, "output")
  return { tensors = list, scalars = {} }
end

local function plan(kernel, target, choices)
  local choice = choices.batch or { rows = 1, waves = 1 }
  if choice.waves > kernel.config.most_waves then kernel.fail("most_waves", "%d waves do not fit", choice.waves) end
  local step = {
    symbol = kernel.name, block = choice.waves * target.wave, args = { { data = "y" } },
    grid = { { per_token = 1, base = choice.rows - 1, divisor = choice.rows } },
  }
  return {
    source = SOURCE:format(canonical(choices), kernel.name),
    variants = { { name = "batch", min_tokens = 1, steps = { step } } },
  }
end

local function tunables(kernel)
  local candidates = {}
  for _, rows in ipairs { 2, 4, 32 } do
    for _, waves in ipairs { 2, 8 } do candidates[#candidates + 1] = { rows = rows, waves = waves } end
  end
  return {
    { name = "batch", tokens = { 64 }, candidates = candidates },
    kernel.config.second_tunable and { name = "second", tokens = { 2 }, candidates = { { size = 1 } } } or nil,
  }
end

return {
  fields = { most_waves = fields.integer(1, 8, 8), second_tunable = fields.flag() },
  check = function() end, signature = signature, plan = plan, tunables = tunables,
}
