local plan = require "experts.plan"
local sizes = require "kernel.sizes"

local decode = sizes.product { lanes = { 4, 8, 16, 32 }, wave_rows = { 4, 8 }, rows = { 1, 2 } }
local prefill = sizes.product { direct = { 1 }, n = { 128, 256 }, k = { 32, 64, 128 } }
for _, staged in ipairs(sizes.product { direct = { 0 }, n = { 64, 128 }, k = { 64 }, waves = { 4, 8 } }) do
  prefill[#prefill + 1] = staged
end

-- `moe` has the same choices, over the same token ranges. Each is timed near both ends of its range.
return function(kernel, target)
  local tunables = {}
  for _, variant in ipairs(plan(kernel, target, {}).variants) do
    local m, first = variant.name:match("^prefill_(%d+)$"), variant.min_tokens
    local last = math.min(variant.max_tokens, 6 * first)
    local tokens = { first, last > first and last or nil }
    for _, stage in ipairs { "up", "down" } do
      if m and not kernel.config.tile then
        tunables[#tunables + 1] = { name = stage .. "_" .. m, tokens = tokens, candidates = prefill }
      elseif variant.name == "one" or variant.name == "decode" then
        tunables[#tunables + 1] = { name = variant.name .. "_" .. stage, tokens = tokens, candidates = decode }
      end
    end
  end
  return tunables
end
