-- Shares a matrix's rows out among decode's waves and lanes. The defaults are measured on an H200.
local sizes = require "kernel.sizes"

local dots = {}

local function pieces_of(matrix) return sizes.ceil_div(matrix.length, matrix:piece_values("f32")) end

-- The most lanes, up to `most`, that can share a row with under a tenth of them idle.
function dots.lanes(matrix, most)
  local pieces, lanes = pieces_of(matrix), most
  while sizes.round_up(pieces, lanes) > 1.1 * pieces and lanes > 1 do lanes = lanes // 2 end
  return lanes
end

-- The C name of ws_dot_rows for a wave of `wave_rows` rows. The depth leaves no batch part empty, if it can.
function dots.call(matrix, lanes, wave_rows, choice)
  local wave = matrix.program.target.wave
  lanes = math.max(lanes, wave // wave_rows)
  local own_rows, steps = wave_rows * lanes // wave, sizes.ceil_div(pieces_of(matrix), lanes)
  local rows = math.min(own_rows, choice.rows)
  local words = rows * matrix:piece_words("f32")
  local most = matrix.quantised and (matrix.format.piece > 32 and 2 // rows or sizes.clamp(24 // words, 2, 4))
    or math.max(2, 32 // words)
  -- AMD's chips have the registers to load a short row at once, which spares a wait for memory at each step.
  if matrix.program.target.vendor == "amd" and steps * words <= 36 then most = steps end
  local depth = math.min(steps, choice.depth or math.max(most, 1))
  while sizes.round_up(steps, depth) > 1.1 * steps do depth = depth - 1 end
  return ("ws_dot_rows<%s, %d, %d, %d, %d, %d>")
    :format(matrix:piece_type("f32"), matrix.length, lanes, rows, own_rows // rows, depth)
end

-- By default one token's `all_rows` rows are shared out so that the chip holds all their waves at once.
function dots.choose(choice, matrix, all_rows)
  local target = matrix.program.target
  local even_share = sizes.power_above(sizes.ceil_div(all_rows * target.wave, 1024 * target.units))
  local wave_rows = choice.wave_rows or sizes.clamp(even_share, 4, 8)
  local long = not matrix.quantised or wave_rows >= 8 and pieces_of(matrix) % 16 == 0
  local lanes = math.min(choice.lanes or dots.lanes(matrix, long and 16 or 8), target.wave)
  wave_rows = math.max(wave_rows, target.wave // lanes)
  choice = sizes.merged({ rows = 2, waves = 256 // target.wave }, choice, { lanes = lanes })
  local one_row = math.min(choice.rows, wave_rows * lanes // target.wave) == 1
  choice.registers = choice.registers or one_row and matrix:piece_words("f32") <= 12 and 64 or 80
  return choice, wave_rows
end

-- The blocks that a multiprocessor should hold, so that each lane takes no more than its `registers`.
function dots.resident(choice, block) return math.max(1, 65536 // (choice.registers * block)) end

return dots
