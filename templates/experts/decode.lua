-- Decode: two launches, in which every (token, slot) pair reads its own expert.
local Program = require "kernel.program"
local arithmetic = require "matmul.arithmetic"
local dots = require "matmul.loops.dots"
local matmul = require "matmul"
local near = require "matmul.loops.near"
local schedules = require "matmul.schedules"
local sizes = require "kernel.sizes"

local decode = {}

local MOST_PREFETCH_BYTES = 8 << 20
local MOST_NEAR_BYTES, NEAR_BYTES_PER_THREAD = 32768, 160 -- of intermediate values that a block of `down` copies to LDS
local MOST_THREADS = 512
local MOST_SUMS_BYTES = 4096 -- of LDS for a block's sums
local POINTER_BYTES, MOST_POINTERS_BYTES = 8, 8192

-- The copies that a block of these operands makes. With the tables of pointers in LDS, finding an expert's weights
-- waits for no further load. `held` says which experts are here. The table of a `prefetched` operand comes if it fits.
local function copies_of(layer, operands, held, prefetched)
  local copies, names = near.tables(operands), { layer.tabled and held == "held" and held or nil }
  for _, operand in ipairs(operands) do
    for _, name in ipairs(operand:pointer_tables()) do names[#names + 1] = name end
  end
  local bytes = POINTER_BYTES * layer.config.experts
  if prefetched and (#names + 1) * bytes <= MOST_POINTERS_BYTES then
    names[#names + 1] = prefetched:pointer_tables()[1]
  end
  for _, name in ipairs(#names * bytes <= MOST_POINTERS_BYTES and names or {}) do
    local replaces = name == held and "slots.held = " .. name or name
    copies[#copies + 1] = { name = name .. "_pointers", source = name, bytes = bytes, align = 8, replaces = replaces }
  end
  return copies
end

-- The operands that multiply x, and the distinct forms in which they read it.
local function first_operands(layer)
  local operands, vectors, seen = {}, {}, {}
  for _, mlp in ipairs(layer.mlps) do
    for _, operand in ipairs(mlp.first) do
      local vector = arithmetic.vector(operand)
      operands[#operands + 1] = operand
      if not seen[vector.name] then vectors[#vectors + 1], seen[vector.name] = vector, true end
    end
  end
  return operands, vectors
end

-- x must fit in LDS, beside the formats' tables, a block's sums and its router.
function decode.fits(layer, router_bytes)
  local operands, vectors = first_operands(layer)
  for _, operand in ipairs(layer.operands) do
    if not dots.holds(operand) then return false end
  end
  local copies = copies_of(layer, operands, "up", layer.routed.down)
  local bytes = near.bytes(vectors) + near.bytes(copies) + MOST_SUMS_BYTES + router_bytes
  return bytes <= layer.program.target.lds_bytes
end

-- Prefetching `down` pays only where all of one token's can arrive before its launch does.
local function may_prefetch(layer)
  local limit = math.min(MOST_PREFETCH_BYTES, (layer.program.target.cache_bytes or 0) // 4)
  return layer.config.k * layer.config.hidden * layer.routed.down.row_bytes <= limit
end

-- The parameters for an MLP's intermediate values: as `down` reads them, and where that rounds them, in f32 too.
local function add_intermediate(parameters, mlp, arrays, writes)
  local own = arrays[mlp.name]
  parameters[#parameters + 1] = Program.scratch(mlp.name .. "_h", own.h, writes)
  parameters[#parameters + 1] = own.exact and Program.scratch(mlp.name .. "_exact", own.exact, writes) or nil
end

-- The name of a range's launch for `stage`, its row of sizes, and its tunable.
local function launch_of(layer, range, stage)
  local owner = range[stage .. "_of"]
  local name = ("%s_%s"):format(owner or range.name, stage)
  for _, row in ipairs(owner and schedules.of(layer.program.target).layer or {}) do
    if row.name == owner then return name, row[stage], { name = name } end
  end
  return name, range[stage], { name = name, tokens = matmul.trial_tokens(range) }
end

local function up_step(layer, range, arrays, route)
  local program, config, wave, halves = layer.program, layer.config, layer.program.target.wave, #layer.routed.first
  local name, row, tunable = launch_of(layer, range, "up")
  local schedule = dots.choose(layer.routed.up, config.k * config.intermediate * halves, row, tunable)
  -- A block makes whole runs of `down`'s input.
  local span = math.max(layer.routed.down.format.span or 0, layer.shared and layer.shared.down.format.span or 0)
  local features = math.max(16, 2 * span, schedule.wave_rows, schedule.waves * schedule.wave_rows // halves)
  local wave_rows = math.max(schedule.wave_rows, halves * features * wave // MOST_THREADS)
  local block = halves * features // wave_rows * wave

  local operands, vectors = first_operands(layer)
  local slot_parameters, slots = layer:slots(route ~= nil)
  local parameters, calls = { program:tensor("x"), slot_parameters }, {}
  for _, operand in ipairs(operands) do
    parameters[#parameters + 1] = operand:parameters()
    local input = { vector = "lds." .. arithmetic.vector(operand).name, exact = "x", type = "ws_io" }
    calls[operand.name] = dots.call(operand, schedule, wave_rows, input)
  end
  for _, mlp in ipairs(layer.mlps) do add_intermediate(parameters, mlp, arrays, true) end
  if layer.mixes then
    parameters[#parameters + 1] = program:tensor("shared_mix")
    parameters[#parameters + 1] = Program.scratch("shared_weights", arrays.shared_weights, true)
  end
  if route then
    parameters[#parameters + 1] = program:tensor("logits", route.logits)
    parameters[#parameters + 1] = program:tensor("bias")
  end
  local prefetch = schedule.prefetch == 1 and block > wave and may_prefetch(layer)
  if prefetch then table.move({ layer.routed.down:parameters(), Program.tokens }, 1, 2, #parameters + 1, parameters) end

  local copies = copies_of(layer, operands, "up", prefetch and layer.routed.down)
  local extra = (layer.shared and sizes.ceil_div(layer.shared.intermediate, features) or 0)
    + ((route or layer.mixes) and 1 or 0)
  local slot_blocks = sizes.ceil_div(config.intermediate, features) + sizes.ceil_div(extra, config.k)
  return program:step {
    name = name, template = "experts/decode_up.hip.in", parameters = parameters,
    block = block, resident = dots.resident(schedule, block, config.k * slot_blocks),
    lds = (route and route.row_lds or 0) + 8 * features + near.bytes(copies) + near.bytes(vectors),
    grid = { { per_token = config.k }, slot_blocks },
    env = {
      layer = layer, router = route and route.config, vectors = vectors, calls = calls, slots = slots, arrays = arrays,
      near = near.texts(copies, block), prefetch = prefetch, tile = { features = features, wave_rows = wave_rows },
    },
  }
end

local function down_step(layer, range, arrays)
  local program, config, wave, shared = layer.program, layer.config, layer.program.target.wave, layer.shared
  local name, row, tunable = launch_of(layer, range, "down")
  local schedule = dots.choose(layer.routed.down, config.k * config.hidden, row, tunable)
  local columns, most_waves, shared_waves = schedule.wave_rows, MOST_THREADS // wave, 0
  if shared then
    local shares = sizes.power_above(sizes.ceil_div(shared.intermediate, config.intermediate))
    shared_waves = config.batch_invariant and 1 or math.min(columns, most_waves // 2, shares)
  end
  local tile = { columns = columns, shared_rows = shared and columns // shared_waves }
  tile.routed_waves = sizes.ceil_div(config.k, sizes.ceil_div(config.k, most_waves - shared_waves))
  local block, blocks = (tile.routed_waves + shared_waves) * wave, sizes.ceil_div(config.hidden, columns)

  local copies, inputs = copies_of(layer, { layer.routed.down, shared and shared.down }, "held"), {}
  for i, mlp in ipairs(layer.mlps) do
    local bytes = arrays[mlp.name].vector.bytes * (mlp.routed and config.k or 1)
    inputs[i] = { name = mlp.name .. "_inputs", source = mlp.name .. "_h", bytes = bytes, replaces = mlp.name .. "_h" }
  end
  if near.bytes(inputs) <= math.min(MOST_NEAR_BYTES, NEAR_BYTES_PER_THREAD * block) then
    table.move(inputs, 1, #inputs, #copies + 1, copies)
  end

  local slot_parameters, slots = layer:slots()
  local parameters, calls = { slot_parameters, program:tensor("y", nil, true), Program.scalar("float", "beta") }, {}
  for _, mlp in ipairs(layer.mlps) do
    local own = arrays[mlp.name]
    parameters[#parameters + 1] = mlp.down:parameters()
    add_intermediate(parameters, mlp, arrays)
    calls[mlp.name] = dots.call(mlp.down, schedule, mlp.routed and columns or tile.shared_rows, {
      vector = mlp.name .. (mlp.routed and "_h + slot * " .. own.vector.bytes or "_h"), type = "ws_f32",
      exact = ("%s_exact + %s * %d")
        :format(mlp.name, mlp.routed and "((ws_i64)token * WS_SLOTS + slot)" or "(ws_i64)token", own.exact_bytes),
    })
  end
  if layer.mixes then parameters[#parameters + 1] = Program.scratch("shared_weights", arrays.shared_weights) end
  return program:step {
    name = name, template = "experts/decode_down.hip.in", parameters = parameters,
    block = block, resident = dots.resident(schedule, block, blocks),
    lds = near.bytes(copies) + sizes.round_up(4 * columns * (config.k + (shared and 1 or 0)), 16),
    grid = { { per_token = 1 }, blocks },
    env = {
      layer = layer, tile = tile, calls = calls, slots = slots, arrays = arrays, near = near.texts(copies, block),
    },
  }
end

-- Returns the steps. With `route` the first launch also routes.
function decode.steps(layer, allot, range, route)
  local arrays = {}
  for _, mlp in ipairs(layer.mlps) do
    local vector, count = arithmetic.vector(mlp.down), mlp.routed and layer.config.k or 1
    local exact_bytes = 4 * sizes.round_up(mlp.intermediate, 16)
    arrays[mlp.name] = {
      vector = vector, h = allot(count * vector.bytes), exact_bytes = exact_bytes,
      exact = vector.arithmetic == "int8" and allot(count * exact_bytes),
    }
  end
  arrays.shared_weights = layer.mixes and allot(4)
  return { up_step(layer, range, arrays, route), down_step(layer, range, arrays) }
end

return decode
