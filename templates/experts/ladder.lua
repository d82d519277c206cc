-- Which launches serve which token counts, for `experts` and for `moe`.
local Layer = require "experts.layer"
local decode = require "experts.decode"
local prefill = require "experts.prefill"
local sizes = require "kernel.sizes"

local MAX_PAIRS = 2 ^ 31 - 2 ^ 16 -- they are counted in 32 bits
local DECODE_DEFAULTS = { one_up = { prefetch = 1 }, decode_down = { wave_rows = 8 } }

-- Each rung is { name, up_to, m }, with no token tile `m` for decode. They go by the mean tokens per expert.
local function rungs_of(layer, choices)
  local config, target = layer.config, layer.program.target
  local function tokens_at(mean) return math.floor(mean * config.experts / config.k) end
  local limits = sizes.merged({
    one = 2, decode = sizes.clamp(tokens_at(1.25), 4, 128), prefill_16 = tokens_at(11), prefill_48 = tokens_at(44),
  }, choices.limits)

  local rungs = {}
  if decode.fits(layer) then
    rungs = { { name = "one", up_to = limits.one }, { name = "decode", up_to = limits.decode } }
  end
  local tiles = config.tile and { config.tile.m or 64 } or target.matrix and { 16, 48, 96 } or { 16, 48 }
  for i, m in ipairs(tiles) do
    local name = "prefill_" .. m
    rungs[#rungs + 1] = { name = name, m = m, up_to = i < #tiles and limits[name] or math.floor(MAX_PAIRS / config.k) }
  end
  return rungs
end

local function add_variant(layer, choices, routing, rung, variant)
  local scratch, route = Layer.scratch(routing and routing.scratch_per_token or 0), nil
  variant.steps, variant.edges = {}, { rung.m }
  if routing then variant.steps, route = routing:steps(variant.max_tokens, rung.name == "one", variant.unaligned) end
  local steps
  if rung.m then
    steps = prefill.steps(layer, scratch,
      { m = rung.m, tile = layer.config.tile, choices = choices, unaligned = variant.unaligned })
  else
    local function launch(stage)
      local name = rung.name .. "_" .. stage
      return { name = name, choice = sizes.merged(DECODE_DEFAULTS[name], choices[name]) }
    end
    steps = decode.steps(layer, scratch, launch("up"), launch("down"), route)
  end
  table.move(steps, 1, #steps, #variant.steps + 1, variant.steps)
  variant.scratch, variant.unaligned = scratch(), nil
  layer.program:variant(variant)
end

-- Adds the variants. `routing`, for `moe`, gives the launches that come first, and the token counts at which
-- those change.
return function(program, choices, routing)
  local layer = Layer.new(program)
  local align = sizes.merged(layer.align, routing and routing.align)
  local rungs, covered = rungs_of(layer, choices), 0
  for _, rung in ipairs(rungs) do
    local ends = {}
    for _, limit in ipairs(routing and routing.limits or {}) do
      if limit > covered and limit < rung.up_to then ends[#ends + 1] = limit end
    end
    if rung.up_to > covered then ends[#ends + 1] = rung.up_to end
    for i, limit in ipairs(ends) do
      local name = i < #ends and ("%s_to_%d"):format(rung.name, limit) or rung.name
      add_variant(layer, choices, routing, rung, { name = name, max_tokens = limit, align = align })
      covered = limit
    end
  end
  if next(align) then
    local rung = { name = "unaligned", m = layer.config.tile and rungs[#rungs].m or 48 }
    local variant = { name = "unaligned", min_tokens = 1, max_tokens = covered, unaligned = true }
    add_variant(layer, choices, routing, rung, variant)
  end
end
