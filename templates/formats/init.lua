-- Every weight format by name, and `names` in the order that messages list them. A format has `values` per
-- block, the block's `bytes` and `align`, and its `ggml` type number.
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
