-- Decode: two launches, in which every (token, slot) pair reads its own expert.
local Program = require "kernel.program"
local sizes = require "kernel.sizes"

local decode = {}

local IN_FLIGHT = 64 -- registers for a lane's loads

-- The size of a ws_input.
local function input_bytes(length, quantised)
  local chunks = sizes.ceil_div(length, 16) * (quantised and 1 or 4)
  return sizes.round_up((chunks + chunks // 8) * (quantised and 24 or 16), 16)
end

-- The forms in which the first matrices read x.
local function input_forms(layer)
  local needed, forms, bytes = {}, {}, 0
  for _, mlp in ipairs(layer.mlps) do
    for _, matrix in ipairs(mlp.first) do needed[matrix.quantised] = true end
  end
  for _, quantised in ipairs { true, false } do
    if needed[quantised] then
      local size = input_bytes(layer.config.hidden, quantised)
      forms[#forms + 1] = { name = quantised and "bytes" or "floats", quantised = quantised, bytes = size }
      bytes = bytes + size
    end
  end
  return forms, bytes
end

-- x must fit in LDS, beside a block's sums and its router.
function decode.fits(layer)
  return select(2, input_forms(layer)) + 8192 <= layer.program.target.lds_bytes and layer.config.hidden < 65536
end

local function pieces_of(matrix) return sizes.ceil_div(matrix.length, matrix:piece_values("f32")) end

-- The most lanes that can share a row with under a tenth of them idle.
local function lanes_for(matrix, wave)
  local pieces, lanes = pieces_of(matrix), wave
  while sizes.round_up(pieces, lanes) > 1.1 * pieces and lanes > 1 do lanes = lanes // 2 end
  return lanes
end

-- The C name of ws_dot_rows for a wave of `wave_rows` rows.
local function dot(matrix, lanes, wave_rows, far, in_flight)
  local wave = matrix.program.target.wave
  lanes = math.max(lanes, wave // wave_rows)
  local rows, steps = wave_rows * lanes // wave, sizes.ceil_div(pieces_of(matrix), lanes)
  local input_words = matrix:piece_values("f32") * (matrix.quantised and 6 or 16) // 16
  local most = math.max(1, (in_flight or IN_FLIGHT) // (rows * matrix:piece_words("f32") + (far and input_words or 0)))
  local depth = sizes.ceil_div(steps, sizes.ceil_div(steps, most))
  return ("ws_dot_rows<%s, %d, %d, %d, %d, %s>")
    :format(matrix:piece_type("f32"), matrix.length, lanes, rows, depth, tostring(far))
end

local function most_rows(matrix) return sizes.clamp(sizes.power_below(IN_FLIGHT // matrix:piece_words("f32")), 1, 4) end

local function up_step(layer, name, choice, arrays, route)
  local program, config, wave = layer.program, layer.config, layer.program.target.wave
  local up, halves = layer.routed.up, #layer.routed.first
  local lanes = math.min(choice.lanes or lanes_for(up, wave), wave)
  local wave_rows = math.max(wave // lanes * (choice.rows or most_rows(up)), wave // 32)
  local features = math.max(16, wave_rows, (choice.waves or 256 // wave) * wave_rows // halves)
  if not choice.rows and wave_rows > 16 then wave_rows, features = 16, 32 end

  local parameters, dots = { program:tensor("x") }, {}
  local slot_parameters, slots = layer:slots(route ~= nil)
  parameters[#parameters + 1] = slot_parameters
  for _, mlp in ipairs(layer.mlps) do
    for _, matrix in ipairs(mlp.first) do
      matrix:add_parameters(parameters)
      local own_lanes = matrix.format == up.format and lanes or math.min(lanes, lanes_for(matrix, wave))
      dots[matrix.name] = dot(matrix, own_lanes, wave_rows, false, choice.in_flight)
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

  local forms, form_bytes = input_forms(layer)
  local extra = (layer.shared and sizes.ceil_div(layer.shared.intermediate, features) or 0)
    + ((route or layer.mixes) and 1 or 0)
  return program:step {
    name = name, template = "experts/decode_up.hip.in", parameters = parameters,
    block = halves * features // wave_rows * wave, resident = choice.resident,
    lds = (route and route.row_lds or 0) + 8 * features + form_bytes,
    grid = { { per_token = config.k }, sizes.ceil_div(config.intermediate, features) + sizes.ceil_div(extra, config.k) },
    env = {
      layer = layer, router = route and route.config, forms = forms, dots = dots, slots = slots,
      h_bytes = arrays.h_bytes, tile = { features = features, wave_rows = wave_rows },
    },
  }
end

local function down_step(layer, name, choice, arrays)
  local program, config, wave = layer.program, layer.config, layer.program.target.wave
  local down, shared = layer.routed.down, layer.shared
  local lanes = math.min(choice.lanes or lanes_for(down, wave), wave)
  local columns = wave // lanes * (choice.rows or sizes.clamp(8 * lanes // wave, 1, most_rows(down)))
  local most_waves = 512 // wave
  local tile = { columns = columns }
  local dots, waves = { [down.name] = dot(down, lanes, columns, true, choice.in_flight) }, 0
  if shared then
    waves = math.min(columns, most_waves // 2, sizes.power_above(sizes.ceil_div(shared.intermediate, config.intermediate)))
    tile.shared_rows = columns // waves
    local shared_lanes = math.min(lanes_for(shared.down, wave), wave * most_rows(shared.down) // tile.shared_rows)
    dots[shared.down.name] = dot(shared.down, math.max(shared_lanes, 1), tile.shared_rows, true, choice.in_flight)
  end
  tile.routed_waves = sizes.ceil_div(config.k, sizes.ceil_div(config.k, most_waves - waves))

  local slot_parameters, slots = layer:slots()
  local parameters = { slot_parameters, program:tensor("y", nil, true), Program.scalar("float", "beta") }
  for _, mlp in ipairs(layer.mlps) do
    mlp.down:add_parameters(parameters)
    parameters[#parameters + 1] = Program.scratch(mlp.name .. "_h", arrays[mlp.name])
  end
  if layer.mixes then parameters[#parameters + 1] = Program.scratch("shared_weights", arrays.shared_weights) end
  return program:step {
    name = name, template = "experts/decode_down.hip.in", parameters = parameters,
    block = (tile.routed_waves + waves) * wave, resident = choice.resident,
    lds = 4 * columns * (config.k + (shared and 1 or 0)),
    grid = { { per_token = 1 }, sizes.ceil_div(config.hidden, columns) },
    env = { layer = layer, tile = tile, dots = dots, slots = slots, h_bytes = arrays.h_bytes },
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
