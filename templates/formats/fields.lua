-- The spec fields that say more about a format than its name does. `gemm`, `experts` and `moe` all have them.
local fields = require "core.fields"
local formats = require "formats"

local function group(value, path, fail)
  value = fields.integer(1, math.maxinteger)(value, path, fail)
  if value ~= 128 and value ~= 64 and value ~= 32 then fail(path, "%s must be 128, 64 or 32, not %d", path, value) end
  return value
end

local schema = {
  group = fields.optional(group),
  zeros = fields.optional(fields.flag()),
  scale_dtype = fields.optional(fields.choice { "f16", "bf16" }),
}

local int4_defaults = { group = 128, zeros = false, scale_dtype = "f16" }

-- Each of `matrices` has its `format`, the `field` that names it and whether that was `given`, and the `size` of its
-- rows with the `size_field` that sets it.
local function check(config, matrices, fail)
  local has_int4 = false
  for _, matrix in ipairs(matrices) do has_int4 = has_int4 or matrix.format == "int4_packed" end
  for field, default in pairs(int4_defaults) do
    if has_int4 then
      config[field] = config[field] or default
    elseif config[field] then
      fail(field, '%s is for the format "int4_packed", which no matrix has', field)
    end
  end
  for _, matrix in ipairs(matrices) do
    local multiple = formats.resolve(matrix.format, config, matrix.size).multiple
    if matrix.size % multiple ~= 0 then
      fail(matrix.given and matrix.field or matrix.size_field,
        '%s = "%s" has %s of %d values, which do not divide %s = %d', matrix.field, matrix.format,
        matrix.format == "int4_packed" and "groups" or "blocks", multiple, matrix.size_field, matrix.size)
    end
  end
end

return { fields = schema, check = check }
