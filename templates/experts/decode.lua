-- Decode: two launches, in which every (token, slot) pair reads its own expert.
local Matrix = require "experts.matrix"
local Program = require "kernel.program"
local sizes = require "kernel.sizes"

local decode = {}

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

local function pieces_of(matrix) return sizes.ceil_div(matrix.length, matrix:piece_values("f32")) end

-- The most lanes, up to `most`, that can share a row with under a tenth of them idle.
local function lanes_for(matrix, most)
  local pieces, lanes = pieces_of(matrix), most
  while sizes.round_up(pieces, lanes) > 1.1 * pieces and lanes > 1 do lanes = lanes // 2 end
  return lanes
end

-- The C name of ws_dot_rows for a wave of `wave_rows` rows. The depth leaves no batch part empty, if it can.
local function dot(matrix, lanes, wave_rows, choice)
  local wave = matrix.program.target.wave
  lanes = math.max(lanes, wave // wave_rows)
  local own_rows, steps = wave_rows * lanes // wave, sizes.ceil_div(pieces_of(matrix), lanes)
  local rows = math.min(own_rows, choice.rows)
  local words = rows * matrix:piece_words("f32")
  local most = words > 24 and 1 or math.max(2, (matrix.quantised and 24 or 32) // words)
  local depth = math.min(steps, choice.depth or most)
  while sizes.round_up(steps, depth) > 1.1 * steps do depth = depth - 1 end
  return ("ws_dot_rows<%s, %d, %d, %d, %d, %d>")
    :format(matrix:piece_type("f32"), matrix.length, lanes, rows, own_rows // rows, depth)
end

-- By default one token's `all_rows` rows are shared out so that the chip holds all their waves at once.
local function with_defaults(choice, matrix, all_rows)
  local target = matrix.program.target
  local lanes = math.min(choice.lanes or lanes_for(matrix, matrix.quantised and 8 or 16), target.wave)
  local even_share = sizes.power_above(sizes.ceil_div(all_rows * target.wave, 1024 * target.units))
  local wave_rows = math.max(choice.wave_rows or sizes.clamp(even_share, 4, 8), target.wave // lanes)
  choice = sizes.merged({ rows = 2, waves = 256 // target.wave }, choice, { lanes = lanes, wave_rows = wave_rows })
  local light = math.min(choice.rows, wave_rows * lanes // target.wave) * matrix:piece_words("f32") <= 12
  choice.registers = choice.registers or light and 64 or 80
  return choice, wave_rows
end

-- The blocks that a multiprocessor should hold, so that each lane takes no more than its `registers`.
local function resident(choice, block) return math.max(1, 65536 // (choice.registers * block)) end

local function up_step(layer, name, choice, arrays, route)
  local program, config, wave = layer.program, layer.config, layer.program.target.wave
  local up, halves = layer.routed.up, #layer.routed.first
  local wave_rows
  choice, wave_rows = with_defaults(choice, up, config.k * config.intermediate * halves)
  wave_rows = math.max(wave_rows, wave // 32)
  -- A block makes whole runs of `down`'s input.
  local span = math.max(layer.routed.down.format.span or 0, layer.shared and layer.shared.down.format.span or 0)
  local features = math.max(16, 2 * span, wave_rows, choice.waves * wave_rows // halves)
  wave_rows = math.max(wave_rows, halves * features * wave // 512)
  local block = halves * features // wave_rows * wave

  local parameters, dots = { program:tensor("x") }, {}
  local slot_parameters, slots = layer:slots(route ~= nil)
  parameters[#parameters + 1] = slot_parameters
  for _, mlp in ipairs(layer.mlps) do
    for _, matrix in ipairs(mlp.first) do
      matrix:add_parameters(parameters)
      local lanes = matrix.format == up.format and choice.lanes or lanes_for(matrix, choice.lanes)
      dots[matrix.name] = dot(matrix, lanes, wave_rows, choice)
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
  local slot_blocks = sizes.ceil_div(config.intermediate, features) + sizes.ceil_div(extra, config.k)
  return program:step {
    name = name, template = "experts/decode_up.hip.in", parameters = parameters,
    block = block, resident = resident(choice, block),
    lds = (route and route.row_lds or 0) + 8 * features + form_bytes,
    grid = { { per_token = config.k }, slot_blocks },
    env = {
      layer = layer, router = route and route.config, forms = forms, dots = dots, slots = slots,
      h_bytes = arrays.h_bytes, tile = { features = features, wave_rows = wave_rows },
    },
  }
end

local function down_step(layer, name, choice, arrays)
  local program, config, wave = layer.program, layer.config, layer.program.target.wave
  local down, shared = layer.routed.down, layer.shared
  local columns
  choice, columns = with_defaults(choice, down, config.k * config.hidden)
  local most_waves = 512 // wave
  local h_bytes = arrays.h_bytes.routed * config.k + (arrays.h_bytes.shared or 0)
  local tile = { columns = columns, near = choice.near ~= 0 and h_bytes <= MOST_NEAR_BYTES }
  local dots, waves = { [down.name] = dot(down, choice.lanes, columns, choice) }, 0
  if shared then
    local shares = sizes.power_above(sizes.ceil_div(shared.intermediate, config.intermediate))
    waves = math.min(columns, most_waves // 2, shares)
    tile.shared_rows = columns // waves
    dots[shared.down.name] = dot(shared.down, lanes_for(shared.down, choice.lanes), tile.shared_rows, choice)
  end
  tile.routed_waves = sizes.ceil_div(config.k, sizes.ceil_div(config.k, most_waves - waves))
  local block = (tile.routed_waves + waves) * wave

  local slot_parameters, slots = layer:slots()
  local parameters = { slot_parameters, program:tensor("y", nil, true), Program.scalar("float", "beta") }
  for _, mlp in ipairs(layer.mlps) do
    mlp.down:add_parameters(parameters)
    parameters[#parameters + 1] = Program.scratch(mlp.name .. "_h", arrays[mlp.name])
  end
  if layer.mixes then parameters[#parameters + 1] = Program.scratch("shared_weights", arrays.shared_weights) end
  return program:step {
    name = name, template = "experts/decode_down.hip.in", parameters = parameters,
    block = block, resident = resident(choice, block),
    lds = (tile.near and h_bytes or 0) + 4 * columns * (config.k + (shared and 1 or 0)),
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
