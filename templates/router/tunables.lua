local sizes = require "kernel.sizes"

return function(kernel)
  if kernel.config.tile then return {} end
  local candidates = sizes.product { rows_per_wave = { 1, 2, 4, 8 }, waves = { 2, 4, 8 }, resident = { 8, 32 } }
  return { { name = "batch", tokens = { 4096, 65536 }, candidates = candidates } }
end
