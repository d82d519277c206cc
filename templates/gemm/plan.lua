local Gemm = require "gemm.steps"
local Program = require "kernel.program"
local ladder = require "gemm.ladder"
local sizes = require "kernel.sizes"

return function(kernel, target, choices)
  local config = kernel.config
  local program = Program.new(kernel, target)
  local gemm = Gemm.new(program, {
    n = config.n, k = config.k, type = config.dtype, beta = true,
    x = { source = "x", type = config.dtype }, w = { source = "w", type = config.dtype },
    y = { source = "y", type = config.out },
  })

  local covered = 0
  if config.tile then choices = { vector = choices.vector } end
  for _, rung in ipairs(ladder(gemm, config.tile)) do
    local name, step, tile, up_to = table.unpack(rung, 1, 4)
    if not up_to or up_to > covered then
      tile = sizes.merged(tile, choices[name])
      program:variant {
        name = name, max_tokens = up_to, edges = { tile.m }, align = gemm.align, steps = { step(gemm, name, tile) },
      }
      covered = up_to
    end
  end
  if gemm.align then
    local tile = sizes.merged(gemm:tile(32, 32, 128), { unaligned = true })
    local steps = { gemm:tiled_step("unaligned", tile) }
    program:variant { name = "unaligned", min_tokens = 1, edges = { 32 }, steps = steps }
  end
  return program:finish()
end
