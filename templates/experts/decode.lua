-- Decode: two launches, in which every (token, slot) pair reads its own expert.
local Matrix = require "experts.matrix"
local Program = require "kernel.program"
local dots = require "experts.dots"
local sizes = require "kernel.sizes"

local decode = {}

local MOST_PREFETCH_BYTES = 8 << 20
local MOST_NEAR_BYTES = 32768 -- of intermediate values that a block of `down` copies to LDS

-- The size of a ws_input.
local function input_bytes(length, quantised)
  local chunks = sizes.ceil_div(length, 16) * (quantised and 1 or 4)
  return sizes.round_up((chunks + chunks // 8) * (quantised and 24 or 16), 16)
end

-- The forms in which the first matrices read x.
local function input_forms(layer)
  local needed, forms, bytes = {}, {}, 0
  for _, mlp in ipairs(layer.mlps) do
    for _, matrix in ipairs(mlp.first) do needed[matrix.form] = true end
  end
  for _, form in ipairs(Matrix.forms) do
    if needed[form] then
      local size = input_bytes(layer.config.hidden, form.quantised)
      forms[#forms + 1] = sizes.merged(form, { bytes = size })
      bytes = bytes + size
    end
  end
  return forms, bytes
end

-- x must fit in LDS, beside a block's sums and its router.
function decode.fits(layer)
  return select(2, input_forms(layer)) + 8192 <= layer.program.target.lds_bytes and layer.config.hidden < 65536
end

-- The tables that a block copies to LDS for these matrices, each { name, source, bytes }.
local function tables_of(matrices)
  local copies, seen = {}, {}
  for _, matrix in ipairs(matrices) do
    local format = matrix.format
    if format.table and not seen[format] then
      local name = format.name .. "_table"
      copies[#copies + 1], seen[format] = { name = name, source = "ws_" .. name, bytes = 4 * #format.table }, true
    end
  end
  return copies
end

local function bytes_of(copies)
  local bytes = 0
  for _, copy in ipairs(copies) do bytes = bytes + copy.bytes end
  return bytes
end

-- Prefetching `down` pays only where all of one token's can arrive before its launch does.
local function may_prefetch(layer)
  local config = layer.config
  local limit = math.min(MOST_PREFETCH_BYTES, (layer.program.target.cache_bytes or 0) // 4)
  return config.k * config.hidden * layer.routed.down:row_bytes() <= limit
end

local function up_step(layer, name, choice, arrays, route)
  local program, config, wave = layer.program, layer.config, layer.program.target.wave
  local up, halves = layer.routed.up, #layer.routed.first
  local wave_rows
  choice, wave_rows = dots.choose(choice, up, config.k * config.intermediate * halves)
  wave_rows = math.max(wave_rows, wave // 32)
  -- A block makes whole runs of `down`'s input.
  local span = math.max(layer.routed.down.format.span or 0, layer.shared and layer.shared.down.format.span or 0)
  local features = math.max(16, 2 * span, wave_rows, choice.waves * wave_rows // halves)
  wave_rows = math.max(wave_rows, halves * features * wave // 512)
  local block = halves * features // wave_rows * wave

  local parameters, calls, matrices = { program:tensor("x") }, {}, {}
  local slot_parameters, slots = layer:slots(route ~= nil)
  parameters[#parameters + 1] = slot_parameters
  for _, mlp in ipairs(layer.mlps) do
    for _, matrix in ipairs(mlp.first) do
      matrix:add_parameters(parameters)
      matrices[#matrices + 1] = matrix
      local lanes = matrix.format == up.format and choice.lanes or dots.lanes(matrix, choice.lanes)
      calls[matrix.name] = dots.call(matrix, lanes, wave_rows, choice)
    end
    parameters[#parameters + 1] = Program.scratch(mlp.name .. "_h", arrays[mlp.name], true)
  end
  if layer.mixes then
    parameters[#parameters + 1] = program:tensor("shared_mix")
    parameters[#parameters + 1] = Program.scratch("shared_weights", arrays.shared_weights, true)
  end
  if route then
    parameters[#parameters + 1] = program:tensor("logits", route.logits)
    parameters[#parameters + 1] = program:tensor("bias")
  end

  local routed_blocks = sizes.ceil_div(config.intermediate, features)
  local prefetch = choice.prefetch == 1 and block > wave and may_prefetch(layer)
  if prefetch then layer.routed.down:add_parameters(parameters) end

  local copies, forms, form_bytes = tables_of(matrices), input_forms(layer)
  local extra = (layer.shared and sizes.ceil_div(layer.shared.intermediate, features) or 0)
    + ((route or layer.mixes) and 1 or 0)
  local slot_blocks = routed_blocks + sizes.ceil_div(extra, config.k)
  return program:step {
    name = name, template = "experts/decode_up.hip.in", parameters = parameters,
    block = block, resident = dots.resident(choice, block),
    lds = (route and route.row_lds or 0) + 8 * features + bytes_of(copies) + form_bytes,
    grid = { { per_token = config.k }, slot_blocks },
    env = {
      layer = layer, router = route and route.config, forms = forms, dots = calls, slots = slots,
      h_bytes = arrays.h_bytes, copies = copies, prefetch = prefetch,
      tile = { features = features, wave_rows = wave_rows },
    },
  }
end

local function down_step(layer, name, choice, arrays)
  local program, config, wave = layer.program, layer.config, layer.program.target.wave
  local down, shared = layer.routed.down, layer.shared
  local columns
  choice, columns = dots.choose(choice, down, config.k * config.hidden)
  local most_waves = 512 // wave
  local tile = { columns = columns }
  local calls, waves = { [down.name] = dots.call(down, choice.lanes, columns, choice) }, 0
  if shared then
    local shares = sizes.power_above(sizes.ceil_div(shared.intermediate, config.intermediate))
    waves = math.min(columns, most_waves // 2, shares)
    tile.shared_rows = columns // waves
    local lanes = dots.lanes(shared.down, choice.lanes)
    calls[shared.down.name] = dots.call(shared.down, lanes, tile.shared_rows, choice)
  end
  tile.routed_waves = sizes.ceil_div(config.k, sizes.ceil_div(config.k, most_waves - waves))
  local block = (tile.routed_waves + waves) * wave

  local copies, inputs = tables_of { down, shared and shared.down }, {}
  for i, mlp in ipairs(layer.mlps) do
    local bytes = arrays.h_bytes[mlp.name] * (mlp.routed and config.k or 1)
    inputs[i] = { name = mlp.name .. "_inputs", source = mlp.name .. "_h", bytes = bytes }
  end
  tile.near = bytes_of(inputs) <= math.min(MOST_NEAR_BYTES, 160 * block)
  if tile.near then table.move(inputs, 1, #inputs, #copies + 1, copies) end

  local slot_parameters, slots = layer:slots()
  local parameters = { slot_parameters, program:tensor("y", nil, true), Program.scalar("float", "beta") }
  for _, mlp in ipairs(layer.mlps) do
    mlp.down:add_parameters(parameters)
    parameters[#parameters + 1] = Program.scratch(mlp.name .. "_h", arrays[mlp.name])
  end
  if layer.mixes then parameters[#parameters + 1] = Program.scratch("shared_weights", arrays.shared_weights) end
  return program:step {
    name = name, template = "experts/decode_down.hip.in", parameters = parameters,
    block = block, resident = dots.resident(choice, block),
    lds = bytes_of(copies) + sizes.round_up(4 * columns * (config.k + (shared and 1 or 0)), 16),
    grid = { { per_token = 1 }, sizes.ceil_div(config.hidden, columns) },
    env = { layer = layer, tile = tile, dots = calls, slots = slots, h_bytes = arrays.h_bytes, copies = copies },
  }
end

-- Returns the steps. `up` and `down` are { name, choice }, and with `route` the first launch also routes.
function decode.steps(layer, scratch, up, down, route)
  layer.program:include("experts/inputs.hip.in")
  local arrays = { h_bytes = {} }
  for _, mlp in ipairs(layer.mlps) do
    arrays.h_bytes[mlp.name] = input_bytes(mlp.intermediate, mlp.down.quantised)
    arrays[mlp.name] = scratch(arrays.h_bytes[mlp.name] * (mlp.routed and layer.config.k or 1))
  end
  arrays.shared_weights = layer.mixes and scratch(4)
  return { up_step(layer, up.name, up.choice, arrays, route), down_step(layer, down.name, down.choice, arrays) }
end

return decode
