local fields = require "core.fields"
local format_options = require "formats.fields"
local formats = require "formats"

local WRAPPING_K = 1 << 17 -- so many products of -128 and -128 sum to 2^31

local size = fields.integer(1, 1 << 24)
local floats = { f32 = true, f16 = true, bf16 = true }

local schema = fields.merge(format_options.fields, {
  n = size,
  k = size,
  dtype = fields.choice { "f32", "f16", "bf16", "fp8", "fp8_fnuz", "i8" },
  format = fields.optional(fields.choice(formats.names)),
  out = fields.choice { "f32", "f16", "bf16", "i32" },
  batch_invariant = fields.flag(),
  tile = fields.tile { "m", "n", "k" },
})

local function check(config, fail)
  if config.out == "i32" and config.dtype ~= "i8" then
    fail("out", 'out = "i32" needs dtype = "i8", not "%s"', config.dtype)
  end
  if config.format and not floats[config.dtype] then
    fail("dtype", 'with a format, dtype is that of x, and must be "f32", "f16" or "bf16", not "%s"', config.dtype)
  end
  if config.dtype == "i8" and config.out ~= "i32" and config.k >= WRAPPING_K then
    fail("k", 'k = %d is above the limit of %d for dtype = "i8", whose sum in i32 could wrap', config.k, WRAPPING_K - 1)
  end
  local w = config.format
    and { format = config.format, field = "format", given = true, size = config.k, size_field = "k" }
  format_options.check(config, { w }, fail)
end

return { fields = schema, check = check }
