-- What signatures are made of.
local formats = require "formats"

local tensors = {}

-- In a shape, the axis whose length is the call's token count.
tensors.TOKENS = -1

local plain_bytes = { i8 = 1, fp8 = 1, fp8_fnuz = 1, i32 = 4, i64 = 8 }

local function layout(type)
  return formats.by_name[type] or { values = 1, bytes = plain_bytes[type], align = plain_bytes[type] }
end

-- Returns an empty list, and a function that adds a tensor to it. `role` is "input" (the default), "output" or
-- "input_output".
function tensors.list()
  local list = {}
  return list, function(name, type, shape, role)
    local block = layout(type)
    list[#list + 1] = {
      name = name, type = type, role = role or "input", shape = shape,
      row_bytes = shape[#shape] // block.values * block.bytes, alignment = block.align,
    }
  end
end

-- "f32 [tokens, 512], input"
function tensors.describe(tensor)
  local axes = {}
  for index, length in ipairs(tensor.shape) do axes[index] = length == tensors.TOKENS and "tokens" or length end
  return ("%s [%s], %s"):format(tensor.type, table.concat(axes, ", "), (tensor.role:gsub("_", " and ")))
end

return tensors
