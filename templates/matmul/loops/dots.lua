-- The dots loop: shares a matrix's rows out among waves and lanes.
local direct = require "matmul.loops.direct"
local limits = require "matmul.loops.limits"
local schedules = require "matmul.schedules"
local sizes = require "kernel.sizes"
local units = require "matmul.unit"

local dots = {}

local MOST_IDLE = 1.1 -- the work that a loop may do for each that it needs
local MOST_LENGTH = 65536 -- ws_int8_input counts runs in 12 bits
local STREAMED_WORDS = 48 -- that a lane has in flight, where the tokens come with the weights
local MOST_SUMS = 128
local THREADS_PER_UNIT, REGISTERS_PER_UNIT, AMPLE_REGISTERS = 1024, 65536, 128

local function piece_of(operand) return operand:piece("f32", {}) end

local function pieces_of(operand) return sizes.ceil_div(operand.length, piece_of(operand).values) end

local function is_invariant(operand) return operand.program.kernel.config.batch_invariant end

-- The most lanes, up to `most`, that can share a row with few of them idle.
local function lanes_for(operand, most)
  local pieces, lanes = pieces_of(operand), most
  while sizes.round_up(pieces, lanes) > MOST_IDLE * pieces and lanes > 1 do lanes = lanes // 2 end
  return lanes
end

-- The pieces in flight for each of a lane's `rows` rows, which it loads in `steps`. No batch is left part empty.
local function depth_for(operand, schedule, rows, steps)
  local piece = piece_of(operand)
  local words = rows * piece.words
  local most = not operand.quantised and math.max(2, schedule.plain_words // words)
    or piece.values > 32 and math.max(1, 2 // rows) or sizes.clamp(schedule.quantised_words // words, 2, 4)
  if steps * words <= schedule.whole_row_words then most = steps end
  local depth = sizes.clamp(schedule.depth or most, 1, steps)
  while sizes.round_up(steps, depth) > MOST_IDLE * steps do depth = depth - 1 end
  return depth
end

-- Completes the schedule for one vector times `operand`. By default one token's `all_rows` rows are shared out so that
-- the chip holds all their waves at once. The tunable is { name, tokens }, and `row` overrides the family's defaults.
function dots.choose(operand, all_rows, row, tunable)
  local program, target = operand.program, operand.program.target
  local function candidates() return is_invariant(operand) and {} or schedules.candidates.dots end
  local choice = program:choice(sizes.merged(tunable, { keys = schedules.choice_keys, candidates = candidates }))
  local defaults = schedules.of(target).dots
  row = schedules.refined(row, { program = program, operands = { operand }, rows = all_rows })
  local schedule = sizes.merged(defaults, row, choice)
  local problem = limits.check_powers(schedule, { "lanes", "wave_rows", "rows", "waves" })
    or (schedule.wave_rows or 0) > target.wave and "a wave has more rows than lanes"
  if problem then
    program.kernel.fail("tile", "the tile of %s does not fit %s: %s", tunable.name, target.name, problem)
  end

  schedule.waves, schedule.operand = schedule.waves or schedule.threads // target.wave, operand
  if is_invariant(operand) then
    schedule.wave_rows = units.of({ program = program, operands = { operand } }).direct.rows
    return sizes.merged(schedule, { waves = 1, registers = 256, fills = 0 }, (row or {}).invariant, choice)
  end
  local even_share = sizes.power_above(sizes.ceil_div(all_rows * target.wave, THREADS_PER_UNIT * target.units))
  local wave_rows = schedule.wave_rows or sizes.clamp(even_share, 4, 8)
  local long = not operand.quantised or wave_rows >= 8 and pieces_of(operand) % 16 == 0
  local most_lanes = schedule.most_lanes or long and 16 or 8
  schedule.lanes = math.min(schedule.lanes or lanes_for(operand, most_lanes), target.wave)
  schedule.wave_rows = math.max(wave_rows, target.wave // schedule.lanes)
  local one_row = math.min(schedule.rows, schedule.wave_rows * schedule.lanes // target.wave) == 1
  local light = one_row and piece_of(operand).words <= 12 and not operand.format.table
    and #operand.format.planes == 0
  schedule.registers = schedule.registers or light and schedule.light_registers or schedule.heavy_registers
  return schedule
end

-- Whether the vector that multiplies `operand` is short enough for the loop.
function dots.holds(operand) return operand.length < MOST_LENGTH end

-- The blocks that a multiprocessor should hold, so that each lane takes no more than its `registers`. A schedule that
-- `fills` holds no more than its share of one token's `blocks`.
function dots.resident(schedule, block, blocks)
  local function holding(registers) return math.max(1, REGISTERS_PER_UNIT // (registers * block)) end
  if schedule.fills ~= 1 then return holding(schedule.registers) end
  local share = sizes.ceil_div(blocks, schedule.operand.program.target.units)
  return math.min(math.max(share, holding(AMPLE_REGISTERS)), holding(schedule.registers))
end

local function unit_call(operand, schedule, input)
  local program = operand.program
  local unit, piece = units.of { program = program, operands = { operand } }, direct.piece(operand, "bf16")
  local steps = sizes.ceil_div(sizes.ceil_div(operand.length, piece.values), unit.direct.chunks)
  local most = sizes.clamp(schedule.invariant_words // (piece.words * unit.direct.own_parts), 1, steps)
  units.include(program, unit)
  program:include("matmul/loops/unit_rows.hip.in", { lanewise = not unit.instruction })
  return ("ws_unit_rows<%s<true>, %s, %d, %d>(\n    %s, %s"):format(unit.name, piece.type(), operand.length,
    sizes.ceil_div(steps, sizes.ceil_div(steps, most)), input.vector, dots.table(operand))
end

-- C text for a format's table in the block's LDS.
function dots.table(operand)
  return operand.format.table and ("lds.%s_table"):format(operand.format.name) or "nullptr"
end

-- C text in which a wave multiplies `wave_rows` rows of `operand`, which row_of(i) gives, and calls done(i, sums).
-- `input` has the C text of the `vector`, and of the `exact` values that it was made from and their `type`.
function dots.call(operand, schedule, wave_rows, input)
  if is_invariant(operand) then return unit_call(operand, schedule, input) .. ", row_of, done);" end
  local wave, piece = operand.program.target.wave, piece_of(operand).type()
  local lanes = operand.format.name == schedule.operand.format.name and operand.length == schedule.operand.length
    and schedule.lanes or lanes_for(operand, schedule.lanes)
  lanes = math.max(lanes, wave // wave_rows)
  local own_rows = wave_rows * lanes // wave
  local rows = math.min(own_rows, schedule.rows)
  local depth = depth_for(operand, schedule, rows, sizes.ceil_div(pieces_of(operand), lanes))
  local made = operand.quantised
    and ("ws_int8_input<Piece, %d, %s>(%s, %s, %s)")
      :format(operand.length, input.type, input.vector, input.exact, dots.table(operand))
    or ("ws_f32_input<Piece>(%s)"):format(input.vector)
  return ("typedef %s Piece;\nws_dot_rows<Piece, %d, %d, %d, %d>(\n    %s, row_of, done);")
    :format(piece, lanes, rows, own_rows // rows, depth, made)
end

local function emit(product, layout)
  local program, type = product.program, product.type:find("^fp8") and "f16" or product.type
  program:include("matmul/loops/dots.hip.in")
  program:include("matmul/arithmetic/plain.hip.in")
  return render("matmul/loops/dots_run.hip.in", {
    tile = layout, type = type, sum = type == "i8" and "int" or "float",
    w_piece = product.operands[1]:piece(type, product).type(), x_piece = product.x:piece(type, product).type(),
  })
end

-- The layout for a tensor's rows: a wave has m tokens by `rows` rows, and up to `split` of a block's waves share k.
function dots.lay_out(product, tile)
  local wave, w = product.program.target.wave, product.operands[1]
  local problem = limits.check_powers(tile, { "rows", "split", "waves" })
    or (tile.m < 1 or tile.m * tile.rows > MOST_SUMS or tile.rows > wave) and "a lane would have too many sums"
  if problem then return nil, problem end
  local waves, pieces = tile.waves or math.max(1, tile.threads // wave), sizes.ceil_div(w.length, product.values)
  local split = math.min(tile.split or waves, waves, sizes.power_below(pieces // wave))
  local words = (tile.m * product.x.format.bytes + tile.rows * w.format.bytes) * product.values // 4
  local n = waves // split * tile.rows
  return {
    split = split, n = n, depth = sizes.clamp(STREAMED_WORDS // words, 1, sizes.ceil_div(pieces, split * wave)),
    block = waves * wave, lds = 4 * split * tile.m * n, emit = emit,
  }
end

return dots
