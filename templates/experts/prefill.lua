-- Prefill: group the pairs by expert, run two grouped products on the matrix units, and sum the slots.
local Program = require "kernel.program"
local choose_tile = require "experts.tile_choice"
local sizes = require "kernel.sizes"

local prefill = {}

local SORTERS = 16 -- blocks that group the pairs

local function bf16_row(length) return 2 * sizes.round_up(length, 8) end

-- `stage` is "up" or "down", and `rung` has the token tile `m`, the `choices` and the spec's `tile`.
local function product_step(layer, mlp, stage, rung, arrays)
  local program = layer.program
  local matrices = stage == "up" and mlp.first or { mlp.down }
  local m = (mlp.routed or rung.tile) and rung.m or math.max(rung.m, 48)
  local tile = choose_tile(program, matrices, m, rung, mlp.routed and rung.choices[("%s_%d"):format(stage, m)] or nil)

  local parameters, unaligned, slots = {}, false, nil
  for _, matrix in ipairs(matrices) do
    matrix:add_parameters(parameters)
    unaligned = unaligned or rung.unaligned and matrix.aligns
  end
  local function add(group) parameters[#parameters + 1] = group end
  if stage == "up" then add(Program.scratch("inputs", arrays.inputs)) end
  add(Program.scratch("h", arrays.h, stage == "up"))
  if stage == "down" then add(Program.scratch("parts", arrays[mlp.name .. "_parts"], true)) end
  if mlp.routed then
    add(Program.scratch("order", arrays.order))
    add(Program.scratch("groups", arrays.groups))
  else
    add(Program.tokens)
  end
  if mlp.routed and stage == "up" and layer.config.apply_weights == "input" then
    parameters[#parameters + 1], slots = layer:slots()
  end

  local blocks = sizes.ceil_div(stage == "up" and mlp.intermediate or layer.config.hidden, tile.n // #matrices)
  return program:step {
    name = ("%s_%s_%d%s"):format(mlp.name, stage, m, unaligned and "_unaligned" or ""),
    template = ("experts/prefill_%s.hip.in"):format(stage), parameters = parameters,
    block = tile.block, lds = tile.lds, resident = tile.resident,
    grid = { mlp.routed and sizes.merged(arrays.most_groups, { times = blocks }) or sizes.tiles(m, blocks) },
    env = { layer = layer, mlp = mlp, tile = tile, unaligned = unaligned, slots = slots },
  }
end

local function prepare_step(layer, m, arrays)
  local program, config = layer.program, layer.config
  local rows = sizes.clamp(16 * sizes.MAX_THREADS // config.hidden, 1, sizes.MAX_THREADS // program.target.wave)
  local share = sizes.ceil_div(config.experts, SORTERS)
  local sorters = sizes.ceil_div(config.experts, share)
  local slot_parameters, slots = layer:slots()
  return program:step {
    name = "prepare", template = "experts/prepare.hip.in", block = sizes.MAX_THREADS, resident = 2,
    lds = 4 * (share + 3), grid = { sizes.merged(sizes.tiles(rows), { plus = sorters }) },
    env = { layer = layer, rows = rows, slots = slots, sorters = sorters, share = share },
    parameters = {
      program:tensor("x"), slot_parameters, Program.scratch("inputs", arrays.inputs, true),
      Program.scratch("order", arrays.order, true), Program.scratch("groups", arrays.groups, true),
      program:tensor("shared_mix"),
      layer.mixes and Program.scratch("shared_weights", arrays.shared_weights, true) or {},
      Program.tokens, Program.value("tile", m), Program.value("most_groups", arrays.most_groups),
    },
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

function prefill.steps(layer, scratch, rung)
  local config, shared, m = layer.config, layer.shared, rung.m
  layer.program:include("experts/sort.hip.in")
  local arrays = {
    inputs = scratch(bf16_row(config.hidden)),
    routed_parts = scratch(config.k * bf16_row(config.hidden)),
    shared_parts = shared and scratch(bf16_row(config.hidden)),
    -- The shared expert runs after the routed ones, and reuses their intermediate values' place.
    h = scratch(math.max(config.k * bf16_row(config.intermediate), shared and bf16_row(shared.intermediate) or 0)),
    order = scratch(4 * config.k),
    groups = scratch(sizes.ceil_div(16 * config.k, m), 16 * config.experts),
    shared_weights = layer.mixes and scratch(4),
    -- Each expert can leave one group part empty.
    most_groups = { per_token = config.k, base = config.experts * (m - 1), divisor = m },
  }
  local steps = { prepare_step(layer, m, arrays) }
  for _, mlp in ipairs(layer.mlps) do
    for _, stage in ipairs { "up", "down" } do steps[#steps + 1] = product_step(layer, mlp, stage, rung, arrays) end
  end
  steps[#steps + 1] = combine_step(layer, arrays)
  return steps
end

return prefill
