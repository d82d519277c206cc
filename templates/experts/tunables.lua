local plan = require "experts.plan"
local sizes = require "kernel.sizes"

local decode = {
  up = sizes.product { rows = { 1, 2, 4 }, in_flight = { 48, 96 } },
  down = sizes.product { lanes = { 4, 8, 16, 32 }, rows = { 1, 4 } },
}
local prefill = sizes.product { n = { 64, 128 }, k = { 64, 128 }, waves = { 4, 8 } }

-- `moe` has the same choices, over the same token ranges.
return function(kernel, target)
  local tunables = {}
  for _, variant in ipairs(plan(kernel, target, {}).variants) do
    local m = variant.name:match("^prefill_(%d+)$")
    for _, stage in ipairs { "up", "down" } do
      if m and not kernel.config.tile then
        local tokens = sizes.clamp(tonumber(m) * kernel.config.experts // kernel.config.k, variant.min_tokens, variant.max_tokens)
        tunables[#tunables + 1] = { name = stage .. "_" .. m, tokens = { tokens }, candidates = prefill }
      elseif variant.name == "one" or variant.name == "decode" then
        local tokens = variant.name == "one" and 1 or math.min(8, variant.max_tokens)
        tunables[#tunables + 1] = { name = variant.name .. "_" .. stage, tokens = { tokens }, candidates = decode[stage] }
      end
    end
  end
  return tunables
end
