-- Prefill: group the pairs by expert, run two grouped products on the matrix units, and sum the slots.
local Program = require "kernel.program"
local arithmetic = require "matmul.arithmetic"
local matmul = require "matmul"
local sizes = require "kernel.sizes"

local prefill = {}

local SORTERS = 16 -- blocks that group the pairs
local LEAST_SHARED_TOKENS = 48 -- every token passes through the shared expert

local row_bytes = arithmetic.row_bytes

-- The product of an MLP's `stage`, "up" or "down", with its `name` and `tile`.
local function product_of(layer, mlp, stage, range)
  local operands, unaligned = stage == "up" and mlp.first or { mlp.down }, false
  for _, operand in ipairs(operands) do
    unaligned = unaligned or range.unaligned and next(operand:add_conditions {}) ~= nil
  end
  local m = (mlp.routed or layer.config.tile) and range.m or math.max(range.m, LEAST_SHARED_TOKENS)
  local name = ("%s_%d%s"):format(stage, m, unaligned and "_unaligned" or "")
  local product = {
    program = layer.program, operands = operands, mlp = mlp, stage = stage, name = mlp.name .. "_" .. name,
    rows = stage == "up" and mlp.intermediate or layer.config.hidden,
    unaligned = unaligned, loop = layer.loop or unaligned and "staged" or nil,
  }
  local tokens = mlp.routed and range.first and matmul.trial_tokens(range) or nil
  product.tile = matmul.tile(product, m, { name = mlp.routed and name or product.name, tokens = tokens })
  return product
end

local function product_step(layer, product, arrays)
  local mlp, tile, up = product.mlp, product.tile, product.stage == "up"
  local parameters, slots = {}, nil
  local function add(group) parameters[#parameters + 1] = group end
  for _, operand in ipairs(product.operands) do add(operand:parameters()) end
  add(Program.scratch("rounded", up and arrays[tile.arithmetic] or arrays.h))
  if tile.arithmetic == "f16" then add(Program.scratch("scales", up and arrays.scales or arrays.h_scales)) end
  add(up and Program.scratch("h", arrays.h, true) or Program.scratch("parts", arrays[mlp.name .. "_parts"], true))
  add(mlp.routed and Program.scratch("order", arrays.order) or Program.tokens)
  if mlp.routed then add(Program.scratch("groups", arrays.groups)) end
  if mlp.routed and up and layer.config.apply_weights == "input" then
    parameters[#parameters + 1], slots = layer:slots()
  end

  local blocks = sizes.ceil_div(product.rows, tile.n // #product.operands)
  return layer.program:step {
    name = product.name, template = ("experts/prefill_%s.hip.in"):format(product.stage), parameters = parameters,
    block = tile.block, lds = tile.lds, resident = tile.resident,
    grid = { mlp.routed and sizes.merged(arrays.most_groups, { times = blocks }) or sizes.tiles(tile.m, blocks) },
    env = { mlp = mlp, tile = tile, type = tile.type(), run = tile.emit(product, tile), slots = slots },
  }
end

-- `types` lists what x is rounded to.
local function prepare_step(layer, m, arrays, types)
  local program, config = layer.program, layer.config
  local share = sizes.ceil_div(config.experts, SORTERS)
  local sorters = sizes.ceil_div(config.experts, share)
  -- An f16 row's scale needs all of the row, so one wave has it.
  local waves = sizes.MAX_THREADS // program.target.wave
  local split = arrays.scales and 1 or math.min(waves, sizes.power_below(config.hidden // (16 * program.target.wave)))
  local slot_parameters, slots = layer:slots()
  local parameters = {
    program:tensor("x"), slot_parameters, Program.scratch("order", arrays.order, true),
    Program.scratch("groups", arrays.groups, true), program:tensor("shared_mix"),
    layer.mixes and Program.scratch("shared_weights", arrays.shared_weights, true) or {},
    Program.tokens, Program.value("tile", m), Program.value("most_groups", arrays.most_groups),
    arrays.scales and Program.scratch("scales", arrays.scales, true) or {},
  }
  for _, type in ipairs(types) do parameters[#parameters + 1] = Program.scratch(type .. "_rows", arrays[type], true) end
  return program:step {
    name = "prepare_" .. table.concat(types, "_"), template = "experts/prepare.hip.in", parameters = parameters,
    block = sizes.MAX_THREADS, lds = 4 * (share + 3),
    grid = { sizes.merged(sizes.tiles(waves // split), { plus = sorters }) },
    env = { layer = layer, slots = slots, sorters = sorters, share = share, types = types, split = split },
  }
end

local function combine_step(layer, arrays)
  local program, block = layer.program, 256
  local slot_parameters, slots = layer:slots()
  return program:step {
    name = "combine", template = "experts/combine.hip.in", block = block, env = { layer = layer, slots = slots },
    grid = { { per_token = sizes.ceil_div(layer.config.hidden, 8), base = block - 1, divisor = block } },
    parameters = {
      slot_parameters, Program.scratch("routed_parts", arrays.routed_parts),
      layer.shared and Program.scratch("shared_parts", arrays.shared_parts) or {},
      layer.mixes and Program.scratch("shared_weights", arrays.shared_weights) or {},
      program:tensor("y", nil, true), Program.scalar("float", "beta"), Program.tokens,
    },
  }
end

function prefill.steps(layer, allot, range)
  local program, config, shared, m = layer.program, layer.config, layer.shared, range.m
  program:include("matmul/arithmetic/rounded.hip.in")
  program:include("experts/sort.hip.in")
  local arrays = {
    routed_parts = allot(config.k * row_bytes(config.hidden)),
    shared_parts = shared and allot(row_bytes(config.hidden)),
    -- The shared expert runs after the routed ones, and reuses their intermediate values' place.
    h = allot(math.max(config.k * row_bytes(config.intermediate), shared and row_bytes(shared.intermediate) or 0)),
    order = allot(4 * config.k),
    groups = allot(sizes.ceil_div(16 * config.k, m), 16 * config.experts),
    shared_weights = layer.mixes and allot(4),
    -- Each expert can leave one group part empty.
    most_groups = { per_token = config.k, base = config.experts * (m - 1), divisor = m },
  }
  local steps, types = {}, {}
  for _, mlp in ipairs(layer.mlps) do
    local up, down = product_of(layer, mlp, "up", range), product_of(layer, mlp, "down", range)
    local type = up.tile.arithmetic
    if not arrays[type] then
      types[#types + 1], arrays[type] = type, allot(row_bytes(config.hidden))
      if type == "f16" then arrays.scales = allot(4) end
    end
    steps[#steps + 1] = product_step(layer, up, arrays)
    -- A row's scale needs all of the row, which no block of `up` has.
    if down.tile.arithmetic == "f16" then
      arrays.h_scales = arrays.h_scales or allot(4 * config.k)
      steps[#steps + 1] = arithmetic.round_step(program, mlp.name .. "_round", {
        type = "f16", length = mlp.intermediate, rows = mlp.routed and config.k or 1, rounded = arrays.h,
        scales = arrays.h_scales,
      })
    end
    steps[#steps + 1] = product_step(layer, down, arrays)
  end
  table.insert(steps, 1, prepare_step(layer, m, arrays, types))
  steps[#steps + 1] = combine_step(layer, arrays)
  return steps
end

return prefill
