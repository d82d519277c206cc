-- Every weight format by name, and `names` in the order that messages list them. A format has:
--
-- values, bytes, align   of a block
-- ggml                   its type number there
-- source                 HIP text that it needs, if any
-- plain                  true for a row of floats; `scaled` is the side of the blocks that share a scale
--
-- and where it is quantised:
--
-- piece     the values that one lane decodes at a time; `part` counts the pieces of a block
-- loads     a piece's bytes, each { name, size, offset in the block }
-- run       HIP text that returns the piece's run `r` from those (see runs.hip.in)
-- signed, offset   whether its bytes are signed, and its runs have offsets
-- table     words that `run` indexes, if any; decode keeps them in LDS
-- woven     whether two neighbouring pieces take runs in turn
-- span      for a look-up, the distance between the values of a byte's two nibbles (see ws_run_order)
local formats = {
  by_name = {},
  names = {
    "f32", "f16", "bf16", "fp8_block", "q8_0", "q4_0", "q4_1", "q5_0", "q5_1", "q2_k", "q3_k", "q4_k", "q5_k",
    "q6_k", "iq4_nl", "iq4_xs", "iq2_xxs", "mxfp4",
  },
}

for _, name in ipairs(formats.names) do
  local format = require("formats." .. name)
  format.name = name
  formats.by_name[name] = format
end

return formats
