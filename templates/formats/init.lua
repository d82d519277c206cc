-- Every weight format by name, and `names` in the order that messages list them. A format has:
--
-- values, bytes, align   of a block
-- plain      true for a row of floats
-- planes     the tensors that go with the codes. Each has a `name` ("scale" or "zero"), a `type`, and the `rows` and
--            `columns` that share an entry. With no `columns`, a row has one entry
-- global     whether an f32 for the whole matrix multiplies its result
-- multiple   what a row's length must be a multiple of; `values` by default
-- vary       a function of a kernel's fields and a row's length, which returns whatever depends on them, with an `id`
--            that tells the results for different lengths apart
--
-- and where it is quantised:
--
-- piece      the values that one lane decodes at a time: 16, 32 or 64. `part` counts the pieces of a block
-- loads      a piece's bytes, each { name, size, offset in the block }. One from a `plane` has its own `align`, and an
--            offset in that plane's row, in terms of `piece`
-- run        HIP text that returns the piece's run `r` from those (see matmul/operands/runs.hip.in)
-- source     HIP text that `run` needs, if any
-- table      words that `run` indexes, if any
-- signed, zero, offset   a value is code * scale, (code - zero) * scale, or code * scale + offset. Only signed codes
--            may have their top bit set
-- bit_fields whether each code is a field of one loaded byte, so that tiles can mask it where it lies
-- floats     whether `run` can give the high bytes of halves instead, when FLOATS is set
-- tiny_scales   whether a weight may be no whole multiple of 2^-24, which f16 would round
-- woven      whether two neighbouring pieces take runs in turn
-- span       the distance between the values of a byte's two nibbles, where they come from a look-up or are `masked`
--            (see ws_run_order)
local fields = require "core.fields"

local formats = {
  by_name = {},
  names = {
    "f32", "f16", "bf16", "fp8_block", "q8_0", "q4_0", "q4_1", "q5_0", "q5_1", "q2_k", "q3_k", "q4_k", "q5_k",
    "q6_k", "iq4_nl", "iq4_xs", "iq2_xxs", "mxfp4", "iq1_s", "iq1_m", "iq2_xs", "iq2_s", "iq3_xxs", "iq3_s", "nvfp4",
    "q1_0", "q2_0", "tq1_0", "tq2_0", "int4_packed", "mxfp4_planar", "nvfp4_planar", "fp8_channel",
  },
}

for _, name in ipairs(formats.names) do
  local format = require("formats." .. name)
  format.name = name
  formats.by_name[name] = format
end

-- The format as a kernel with these checked fields has it, in rows of `length` values.
-- `planes`, `global` and `multiple` are always there.
function formats.resolve(name, config, length)
  local format = formats.by_name[name]
  local defaults = { planes = {}, global = config.global_scales == true, multiple = format.values }
  return fields.merge(defaults, format, format.vary and format.vary(config, length) or {})
end

return formats
