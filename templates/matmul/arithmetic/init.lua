-- What the multiplier is fed, and how the activations are prepared for it. docs/numerics.md says what each rounds.
local Program = require "kernel.program"
local sizes = require "kernel.sizes"

local arithmetic = {}

local ROUNDING_THREADS = 256

-- The bytes of a vector of so many chunks, which has a gap after every 8.
local function gapped(chunks, bytes) return sizes.round_up((chunks + chunks // 8) * bytes, 16) end

-- The form in which the dots loop holds the vector that multiplies `operand`: its `arithmetic`, a `name` that equal
-- forms share, its C `type` and its `bytes`. With `batch_invariant` it is the tiles' bf16.
function arithmetic.vector(operand)
  local program, format, runs = operand.program, operand.format, sizes.ceil_div(operand.length, 16)
  program:include("matmul/loops/dots.hip.in")
  local plain = program.kernel.config.batch_invariant and "bf16" or format.plain and "f32"
  if plain then
    program:include("matmul/arithmetic/plain.hip.in")
    local type = ("ws_plain_vector<ws_%s>"):format(plain)
    return { arithmetic = plain, name = plain .. "_vector", type = type, bytes = gapped(runs * sizes.bytes[plain], 16) }
  end
  program:include("matmul/operands/runs.hip.in")
  program:include("matmul/arithmetic/int8.hip.in")
  local span = format.span or 0
  return {
    arithmetic = "int8", name = ("int8_vector_%d%s"):format(span, format.masked and "_masked" or ""),
    type = ("ws_int8_vector<%d, ws_run_order<%d, %s>>"):format(operand.length, span, format.masked == true),
    bytes = gapped(runs, 24),
  }
end

-- Why tiles cannot multiply these operands in f16, or nil.
function arithmetic.f16_problem(operands)
  local program = operands[1].program
  if program.target.flushes_f16 then return "the chip flushes f16 subnormals" end
  if program.kernel.config.batch_invariant then return "batch_invariant multiplies in bf16" end
  for _, operand in ipairs(operands) do
    if not (operand.quantised or operand.row_scales or operand.format.name == "f16") then
      return ("f16 lacks the range of %s"):format(operand.format.name)
    end
  end
end

-- The bytes of a row of `length` rounded values.
function arithmetic.row_bytes(length) return 2 * sizes.round_up(length, 8) end

-- The launch that rounds `rows` rows a token to `type`. `rounded` and `scales` are places in the scratch. The rows come
-- from the tensor `source`, of the type `from`; with no source they are bf16, and rounded where they lie.
function arithmetic.round_step(program, name, round)
  local waves = ROUNDING_THREADS // program.target.wave
  program:include("matmul/arithmetic/rounded.hip.in")
  return program:step {
    name = name, template = "matmul/arithmetic/round.hip.in", block = ROUNDING_THREADS,
    grid = { { per_token = round.rows, base = waves - 1, divisor = waves } },
    env = {
      type = round.type, length = round.length, from = round.from or "bf16",
      source = round.source and "x + row * x_stride" or "rounded + row * " .. arithmetic.row_bytes(round.length),
    },
    parameters = {
      round.source and program:tensor("x", round.source) or {}, Program.scratch("rounded", round.rounded, true),
      round.type == "f16" and Program.scratch("scales", round.scales, true) or {},
      Program.value("rows", { per_token = round.rows }),
    },
  }
end

return arithmetic
