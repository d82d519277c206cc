local fields = require "core.fields"

local size = fields.integer(1, 1 << 24)

local schema = {
  n = size,
  k = size,
  dtype = fields.choice { "f32", "f16", "bf16", "fp8", "fp8_fnuz", "i8" },
  out = fields.choice { "f32", "f16", "bf16", "i32" },
  tile = fields.tile { "m", "n", "k" },
}

local function check(config, fail)
  if config.out == "i32" and config.dtype ~= "i8" then
    fail("out", 'out = "i32" needs dtype = "i8", not "%s"', config.dtype)
  end
end

return { fields = schema, check = check }
