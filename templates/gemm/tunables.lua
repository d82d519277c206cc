local plan = require "gemm.plan"
local sizes = require "kernel.sizes"

return function(kernel, target)
  local k = 64 // sizes.bytes[kernel.config.dtype]
  local candidates = {
    vector = sizes.product { rows = { 1, 2, 4 }, split = { 1, 4 } },
    split = sizes.product { m = { 16, 32 }, n = { 8, 16, 32 }, split = { 4, 8 } },
    deep = sizes.product { m = { 16, 32, 64 }, n = { 16, 32 }, buffers = { 4 } },
    tiled = sizes.product { m = { 64, 128 }, n = { 64, 128, 256 }, k = { k, 2 * k } },
  }
  local tunables = {}
  for _, variant in ipairs(plan(kernel, target, {}).variants) do
    local kind = variant.name:match("^%l+")
    if candidates[kind] and (kind == "vector" or not kernel.config.tile) then
      tunables[#tunables + 1] = {
        name = variant.name, candidates = candidates[kind],
        tokens = { variant.min_tokens, variant.max_tokens or math.max(4096, 2 * variant.min_tokens) },
      }
    end
  end
  return tunables
end
