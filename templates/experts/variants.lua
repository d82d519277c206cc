-- Which launches serve which token counts, for `experts` and for `moe`.
local Layer = require "experts.layer"
local Program = require "kernel.program"
local decode = require "experts.decode"
local matmul = require "matmul"
local prefill = require "experts.prefill"
local schedules = require "matmul.schedules"
local sizes = require "kernel.sizes"

local MAX_PAIRS = (1 << 31) - (1 << 16) -- they are counted in 32 bits

local function add_variant(layer, routing, range, variant)
  local allot, route = Program.allot(routing and routing.scratch_per_token or 0), nil
  variant.steps, variant.edges = {}, { range.m }
  local one = (range.up_of or range.name) == "one"
  if routing then variant.steps, route = routing:steps(variant.max_tokens, one, range.unaligned) end
  local steps = (range.m and prefill or decode).steps(layer, allot, range, route)
  table.move(steps, 1, #steps, #variant.steps + 1, variant.steps)
  variant.scratch = allot()
  layer.program:variant(variant)
end

-- Adds the variants. `routing`, for `moe`, gives the launches that come first, and the token counts at which
-- those change.
return function(program, routing)
  local layer, most = Layer.new(program), MAX_PAIRS // program.kernel.config.k
  local conditions = sizes.merged(routing and routing.conditions)
  for _, operand in ipairs(layer.operands) do operand:add_conditions(conditions) end
  local decodes = layer.loop ~= "staged" and decode.fits(layer, routing and routing.MOST_FUSED_LDS or 0)
  local ranges, unaligned = matmul.weighted_ranges(layer, schedules.of(program.target).layer, decodes, "prefill_%d")
  for _, range in ipairs(ranges) do
    local last = range.up_to or most
    for _, product in ipairs(routing and routing.ranges or {}) do
      local limit = product.up_to or most
      if limit >= range.first and limit < last then
        local name = ("%s_to_%d"):format(range.name, limit)
        add_variant(layer, routing, range, sizes.merged(conditions, { name = name, max_tokens = limit }))
      end
    end
    add_variant(layer, routing, range, sizes.merged(conditions, { name = range.name, max_tokens = last }))
  end
  if next(conditions) then
    add_variant(layer, routing, unaligned, { name = unaligned.name, min_tokens = 1, max_tokens = most })
  end
end
