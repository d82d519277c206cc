-- What signatures are made of.
local formats = require "formats"

local tensors = {}

-- In a shape, the axis whose length is the call's token count.
tensors.TOKENS = -1

local plain_bytes = { i8 = 1, u8 = 1, fp8 = 1, fp8_fnuz = 1, i32 = 4, i64 = 8 }

local function layout(type)
  return formats.by_name[type] or { values = 1, bytes = plain_bytes[type], align = plain_bytes[type] }
end

-- Returns an empty list, and a function that adds a tensor to it and returns that. `role` is "input" (the default),
-- "output" or "input_output".
function tensors.list()
  local list = {}
  return list, function(name, type, shape, role)
    local block = layout(type)
    list[#list + 1] = {
      name = name, type = type, role = role or "input", shape = shape,
      row_bytes = shape[#shape] // block.values * block.bytes, alignment = block.align,
    }
    return list[#list]
  end
end

local function plane_shape(plane, matrix)
  local rows = (matrix.rows + plane.rows - 1) // plane.rows
  return { rows, plane.columns and (matrix.columns + plane.columns - 1) // plane.columns }
end

-- Adds weight matrices, each { name, format, rows, columns }: all the codes, then the scales, zeros and globals.
-- Without `experts` they have no expert axis. A tensor with `table` set is passed as one pointer for each expert.
function tensors.add_matrices(add, matrices, config, experts)
  local function add_stacked(name, type, shape)
    if experts then table.insert(shape, 1, experts) end
    local tensor = add(name, type, shape)
    tensor.table = experts and config.addressing == "table" or nil
    return tensor
  end
  local function format_of(matrix) return formats.resolve(matrix.format, config, matrix.columns) end
  for _, matrix in ipairs(matrices) do
    add_stacked(matrix.name, matrix.format, { matrix.rows, matrix.columns }).alignment = format_of(matrix).align
  end
  for _, kind in ipairs { "scale", "zero" } do
    for _, matrix in ipairs(matrices) do
      for _, plane in ipairs(format_of(matrix).planes) do
        if plane.name == kind then add_stacked(matrix.name .. "_" .. kind, plane.type, plane_shape(plane, matrix)) end
      end
    end
  end
  for _, matrix in ipairs(matrices) do
    if format_of(matrix).global then add(matrix.name .. "_global", "f32", { experts or 1 }) end
  end
end

-- "f32 [tokens, 512], input"
function tensors.describe(tensor)
  local axes = {}
  for index, length in ipairs(tensor.shape) do axes[index] = length == tensors.TOKENS and "tokens" or length end
  return ("%s [%s], %s%s"):format(tensor.type, table.concat(axes, ", "), tensor.role:gsub("_", " and "),
    tensor.table and ", as a pointer for each expert" or "")
end

return tensors
