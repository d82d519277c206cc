-- One matrix product, put together from operands, an arithmetic and a schedule (see docs/architecture.md).
--
-- A product is { program, operands, rows } and may have: `unaligned`; the `stage` of a layer that it is; the one `loop`
-- that it must use; and, where its input is a tensor and not rounded rows, that operand `x` and the `type` to
-- multiply in.
local schedules = require "matmul.schedules"
local sizes = require "kernel.sizes"

local matmul = {}

local loops = {
  dots = require "matmul.loops.dots", split = require "matmul.loops.split",
  staged = require "matmul.loops.staged", direct = require "matmul.loops.direct",
}
local LIMIT_FACTORS, DISPUTED_FACTORS = { 0.5, 0.75, 1, 1.5, 2 }, { 0.6, 0.85, 1.25, 1.75 }
local GIVEN_TILE_TOKENS, UNALIGNED_TOKENS = 64, 48 -- of a spec's `tile` that gives no m, and of the variant `unaligned`

-- Says whether a schedule is legal for a product and fits the chip. Returns its layout, or nil and why not.
function matmul.lay_out(product, schedule)
  if product.loop and schedule.loop ~= product.loop then return nil, ("it needs the %s loop"):format(product.loop) end
  local layout, problem = loops[schedule.loop].lay_out(product, schedule)
  return layout and sizes.merged(schedule, layout), problem
end

-- The layout of the first of `rows` that applies and fits once `choice` is merged into it, or nil and why not. A choice
-- holds numbers alone, so it names its loop by `direct` and its arithmetic by `f16`.
function matmul.first_fit(product, rows, choice)
  choice = choice or {}
  local loop, problem = ({ [0] = "staged", "direct" })[choice.direct], nil
  local arithmetic = ({ [0] = "bf16", "f16" })[choice.f16]
  for _, row in ipairs(rows) do
    if row.loop == (loop or row.loop) and schedules.applies(row, product) then
      local layout, why = matmul.lay_out(product, sizes.merged(row, choice, { arithmetic = arithmetic }))
      if layout then return layout end
      problem = problem or why
    end
  end
  return nil, problem or "no schedule has that loop"
end

-- As first_fit, for the choice that is made for the tunable { name, tokens, candidates }. A misfit refuses the spec.
function matmul.choose(product, rows, tunable)
  local program = product.program
  local function fitting()
    local list = {}
    for _, candidate in ipairs(tunable.candidates or {}) do
      list[#list + 1] = matmul.first_fit(product, rows, candidate) and candidate or nil
    end
    return list
  end
  local choice = program:choice(sizes.merged(tunable, { keys = schedules.choice_keys, candidates = fitting }))
  local layout, problem = matmul.first_fit(product, rows, choice)
  return layout
    or program.kernel.fail("tile", "the tile of %s does not fit %s: %s", tunable.name, program.target.name, problem)
end

-- The layout of a spec's own `tile`, whose missing sizes are those of `default`.
function matmul.given_tile(product, tile, default)
  local schedule = sizes.merged({ loop = "staged", m = default.m, n = default.n, k = default.k }, tile)
  local layout, problem = matmul.lay_out(product, schedule)
  return layout or product.program.kernel.fail("tile", "tile { m = %d, n = %d, k = %d } does not fit %s: %s",
    schedule.m, schedule.n, schedule.k, product.program.target.name, problem)
end

-- The tile of `m` tokens for weights that multiply rounded rows.
function matmul.tile(product, m, tunable)
  local rows, given = schedules.tiles(product.program.target, m), product.program.kernel.config.tile
  tunable = sizes.merged(tunable, { candidates = schedules.candidates.tiles })
  if not given then return matmul.choose(product, rows, tunable) end
  local default = matmul.first_fit(product, rows, { direct = 0 }) or rows[#rows]
  return matmul.given_tile(product, sizes.merged(given, { m = m }), default)
end

local function scaled(limit, factors, least)
  local list = {}
  for _, factor in ipairs(factors) do
    local tokens = factor > 1 and math.ceil(limit * factor) or math.floor(limit * factor)
    if tokens >= least and tokens ~= list[#list] then list[#list + 1] = tokens end
  end
  return list
end

-- Gives each of a list of { name, up_to } its `first` token count, and drops those that earlier ones cover. The last
-- has no end. With `tunable`, the choice limit_NAME moves an end.
function matmul.ranges(program, list, tunable)
  local ranges, covered = {}, 0
  for i, range in ipairs(list) do
    local up_to, name, first = range.up_to, "limit_" .. range.name, covered + 1
    if tunable and i < #list then
      up_to = (program.choices[name] or {}).tokens or up_to
      local function candidates()
        local limits = scaled(up_to, LIMIT_FACTORS, math.min(first, up_to))
        for j, tokens in ipairs(limits) do limits[j] = { tokens = tokens } end
        return limits
      end
      local disputed = up_to >= first and scaled(up_to, DISPUTED_FACTORS, first) or nil
      program:choice { name = name, keys = { tokens = true }, tokens = disputed, candidates = candidates }
    end
    if i == #list then up_to = nil end
    if not up_to or up_to >= first then
      ranges[#ranges + 1], covered = sizes.merged(range, { first = first }), up_to
      ranges[#ranges].up_to = up_to
    end
  end
  return ranges
end

-- The ranges of a table of variants, whose rows with an `m` are tiles and whose others need `has_dots`. A spec's own
-- `tile` replaces all tiles. Also returns the range for tensors that the fast loads do not suit.
function matmul.weighted_ranges(product, rows, has_dots, tile_name)
  local tile, list = product.program.kernel.config.tile, {}
  for _, row in ipairs(rows) do
    if (row.m and not tile or not row.m and has_dots) and schedules.applies(row, product) then
      list[#list + 1] = sizes.merged(row, { up_to = schedules.limit(row, product) })
    end
  end
  local m = tile and (tile.m or GIVEN_TILE_TOKENS)
  if m then list[#list + 1] = { name = tile_name:format(m), m = m } end
  return matmul.ranges(product.program, list, true), { name = "unaligned", m = m or UNALIGNED_TOKENS, unaligned = true }
end

-- The token counts at which `tune` times a range: near both its ends.
function matmul.trial_tokens(range)
  local last = math.min(range.up_to or math.max(4096, 2 * range.first), math.max(6 * range.first, 16))
  return { range.first, last > range.first and last or nil }
end

-- An operation's `tunables`, from its plan.
function matmul.tunables(plan)
  return function(kernel, target, choices)
    local limits, tunables = {}, {}
    for name, choice in pairs(choices or {}) do limits[name] = name:find("^limit_") and choice or nil end
    for _, tunable in ipairs(plan(kernel, target, limits).tunables) do
      local candidates = tunable.candidates and tunable.candidates() or {}
      if #candidates > 0 and (tunable.tokens or limits[tunable.name]) then
        tunables[#tunables + 1] = { name = tunable.name, tokens = tunable.tokens or { 1 }, candidates = candidates }
      end
    end
    return tunables
  end
end

return matmul
