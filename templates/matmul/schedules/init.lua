-- Each family's schedules. A family's file holds what differs from common.lua. Its rows are preferences in order: of
-- those with one name, the first that applies and fits wins.
--
-- A row's sizes:
--   loop          "dots", "split", "staged" or "direct"
--   arithmetic    of a direct tile: "bf16" (the default) or "f16"
--   m, n, k       the tile's tokens and weight rows, and the values of k in a step; `k_bytes` gives k in bytes
--   waves         that share out m and n; `threads` gives them in threads
--   split         the waves that share k; `most_split` lets the step's length decide
--   buffers       steps in LDS; `most_buffers` takes as many as fit. `must_copy` has them skip the registers
--   copied        the steps in LDS of a direct tile whose tokens skip the registers
--   resident      blocks that a multiprocessor should hold, which caps the registers on NVIDIA
--   fragments     of weights in each wave of a direct tile, 2 by default; `pieces` of a row that a lane loads at once
--   batch, skip   chunks decoded at a time, and the tokens that are passed over together when empty
--   unroll        the rounds in a trip of a direct tile's loop
--   rows          in the dots loop, the rows that a team of `lanes` shares; a wave has `wave_rows`. With
--                 `most_lanes`, the row's length decides the lanes
--   fills         1 gives a lane of the dots loop all the registers that leave room for one token's blocks
--   tokens_first  1 puts the blocks that share weights side by side
--
-- A layer's row with no `m` has the dots loop's sizes for its `up` and its `down`, with changes for `invariant`. Or it
-- names the rows whose launches it uses, as `up_of` and `down_of`.
--
-- Where it ends: at `least` tokens or later, and else at the first of
--   tokens        a count
--   per_expert    a mean of tokens per expert
--   fill          { m, n, blocks }: where tiles of that size give each multiprocessor so many blocks
--
-- When it applies is in `conditions` below.
local direct = require "matmul.loops.direct"
local sizes = require "kernel.sizes"
local units = require "matmul.unit"

local schedules = {}

local function joined(first, ...)
  for _, list in ipairs { ... } do table.move(list, 1, #list, #first + 1, first) end
  return first
end

local function piece_of(product) return direct.piece(product.operands[1], "bf16") end

-- Each says whether the product meets the value that a row gives.
local conditions = {
  stage = function(stage, product) return product.stage == stage end,
  table = function(has, product) return (product.operands[1].format.table ~= nil) == has end,
  plain = function(plain, product) return not product.operands[1].quantised == plain end,
  piece_values = function(values, product) return piece_of(product).values == values end,
  format = function(name, product) return product.operands[1].format.name == name end,
  most_piece_words = function(words, product) return piece_of(product).words <= words end,
  copyable = function(_, product)
    local target, w = product.program.target, product.operands[1]
    return target.copies == "in_order" and w.align ~= nil
      and w.format.name == product.type and product.x.format.name == product.type
  end,
  -- Whether a layer's routed experts can have them. A staged tile has 16 tokens or more.
  direct_tiles = function(wanted, layer)
    return (layer.loop ~= "staged" and not direct.problem(layer.routed.first)) == wanted
  end,
  most_length = function(values, product) return product.operands[1].length <= values end,
  least_rows = function(rows, product) return product.rows >= rows end,
  rows_multiple = function(rows, product) return product.rows % rows == 0 end,
  least_lds = function(bytes, product) return product.program.target.lds_bytes >= bytes end,
  least_rows_per_unit = function(rows, product) return product.rows >= rows * product.program.target.units end,
  most_rows_per_unit = function(rows, product) return product.rows <= rows * product.program.target.units end,
  -- Whether the chip whose schedules these are has a matrix instruction for the type.
  matrix = function(wanted, product)
    local target = product.program.target
    return ((target.like or target).matrix ~= nil and units.of(product).instruction ~= nil) == wanted
  end,
  -- No multiprocessor gets two blocks at the row's last token count.
  one_round = function(_, product, row)
    local blocks = sizes.ceil_div(schedules.limit(row, product), row.m) * sizes.ceil_div(product.rows, row.n)
    return blocks <= product.program.target.units
  end,
}

function schedules.applies(row, product)
  for name, holds in pairs(conditions) do
    if row[name] ~= nil and not holds(row[name], product, row) then return false end
  end
  return true
end

-- A row that lists others, with the first of those that applies merged into it.
function schedules.refined(row, product)
  for _, change in ipairs(row or {}) do
    if schedules.applies(change, product) then return sizes.merged(row, change) end
  end
  return row
end

-- The last token count of a row, or nil if it has no end.
function schedules.limit(row, product)
  local config, limit = product.program.kernel.config, row.tokens or math.maxinteger
  if row.per_expert then
    limit = math.min(limit, math.floor(row.per_expert * config.experts / config.k))
  end
  if row.fill then
    local blocks = row.fill.blocks * product.program.target.units
    limit = math.min(limit, row.fill.m * math.max(1, math.floor(blocks / sizes.ceil_div(product.rows, row.fill.n))))
  end
  return limit < math.maxinteger and math.max(limit, row.least or 0) or nil
end

-- A target's tables. The family's `tiles` come before the common ones, and its other tables replace them.
function schedules.of(target)
  local common, own = require "matmul.schedules.common", require("matmul.schedules." .. target.schedules)
  local tiles = joined({}, own.tiles or {}, common.tiles)
  return sizes.merged(common, own, { dots = sizes.merged(common.dots, own.dots), tiles = tiles })
end

-- The rows for tiles of m tokens. A row that gives `m` is for that size alone, and one with `least_m` for it and above.
function schedules.tiles(target, m)
  local rows = {}
  for _, row in ipairs(schedules.of(target).tiles) do
    if (row.m or m) == m and m >= (row.least_m or 0) then rows[#rows + 1] = sizes.merged(row, { m = m }) end
  end
  return rows
end

schedules.choice_keys = {}
for key in ([[batch buffers copied depth direct f16 fragments k lanes m n pieces prefetch registers resident rows
  skip split tokens_first unroll wave_rows waves invariant_words]]):gmatch("%S+") do
  schedules.choice_keys[key] = true
end

-- What `tune` tries. A tuning file holds only these, so none may be taken away.
schedules.candidates = {
  dots = sizes.product { lanes = { 4, 8, 16, 32 }, wave_rows = { 4, 8 }, rows = { 1, 2 } },
  tiles = joined(
    sizes.product { direct = { 1 }, n = { 128, 256 }, k = { 32, 64, 128 } },
    sizes.product { direct = { 1 }, n = { 64, 128 }, k = { 128 }, fragments = { 1 } },
    sizes.product { direct = { 1 }, f16 = { 0, 1 } },
    sizes.product { direct = { 0 }, n = { 64, 128 }, k = { 64 }, waves = { 4, 8 } }),
  vector = sizes.product { rows = { 1, 2, 4 }, split = { 1, 4 } },
  split = sizes.product { m = { 16, 32 }, n = { 8, 16, 32 }, split = { 4, 8 } },
  deep = sizes.product { m = { 16, 32, 64 }, n = { 16, 32 }, buffers = { 4 } },
  tiled = function(bytes)
    return sizes.product { m = { 64, 128 }, n = { 64, 128, 256 }, k = { 64 // bytes, 128 // bytes } }
  end,
}

return schedules
