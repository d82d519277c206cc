-- An operand is one matrix of a product: how a kernel receives its tensors, finds its rows and decodes them.
local formats = require "formats"
local sizes = require "kernel.sizes"

local Operand = {}
Operand.__index = Operand

local WINDOW = 8 -- the bytes of a ws_windows load

-- The format of a tensor of plain values.
function Operand.plain(type)
  local bytes = sizes.bytes[type]
  return { name = type, plain = true, values = 1, bytes = bytes, align = bytes, planes = {} }
end

-- The bytes of one packed matrix.
local function matrix_bytes(self)
  for _, tensor in ipairs(self.program.kernel.signature.tensors) do
    if tensor.name == self.source then return tensor.shape[#tensor.shape - 1] * self.row_bytes end
  end
end

-- `name` is the parameter's, `format` a weight format or its name, and `length` the values in a row. The options are
-- `stacked`, for a matrix of each expert, and the tensor that is its `source`, by default `name`.
function Operand.new(program, name, format, length, options)
  local config, target = program.kernel.config, program.target
  if type(format) == "string" then format = formats.resolve(format, config, length) end
  local defaults = { program = program, name = name, source = name, format = format, length = length }
  local self = setmetatable(sizes.merged(defaults, options), Operand)
  self.quantised, self.tabled = not format.plain, self.stacked and config.addressing == "table"
  self.row_bytes = length // format.values * format.bytes
  for _, plane in ipairs(format.planes) do
    if plane.columns then self.scaled_by = plane.columns else self.row_scales = true end
  end
  -- What the fast loads ask of the tensor, on a target that has no wide loads at any address.
  if format.plain and self.row_bytes % 16 == 0 and not target.unaligned then self.align = 16 end
  if self.quantised and format.align < WINDOW and not target.unaligned and matrix_bytes(self) % WINDOW == 0 then
    self.ends = WINDOW
  end
  program:include("matmul/operands/plain.hip.in")
  return self
end

-- Adds what the fast loads ask of the tensor to a variant's conditions.
function Operand:add_conditions(conditions)
  for _, kind in ipairs { "align", "ends" } do
    if self[kind] then conditions[kind] = sizes.merged(conditions[kind], { [self.source] = self[kind] }) end
  end
  return conditions
end

-- A piece's loads, each with its C type and the registers that it takes. Where they come as windows, a small block is
-- one load, since its fields share those.
local function loads_of(self, unaligned)
  local format, windows = self.format, self.ends and not unaligned
  local loads = { whole = windows and format.piece == format.values and #format.planes == 0 }
  for i, load in ipairs(loads.whole and { { "block", format.bytes, "0" } } or format.loads) do
    local align, bytes = load.align or format.align, load[2]
    local shifted = windows and not load.plane
    loads[i] = sizes.merged(load, {
      raw = ("%s<%d, %d>"):format(shifted and "ws_windows" or "ws_raw", bytes, align),
      words = sizes.ceil_div(bytes + (shifted and bytes > align and WINDOW - align or 0), 4),
    })
  end
  return loads
end

local function include_format(self, name, loads)
  local program, format = self.program, self.format
  program:include("matmul/operands/runs.hip.in")
  if format.source then program:add(format.source) end
  if format.table then program:include("matmul/operands/table.hip.in", { format = format }, format.name) end
  local block_bytes = format.bytes * math.max(1, format.piece // format.values)
  local env = { name = name, format = format, loads = loads, block_bytes = block_bytes }
  program:include("matmul/operands/format.hip.in", env, name)
end

-- The piece whose chunks are of the type `to`: its `values`, the `words` that it takes in flight, and `type()`, which
-- gives its C type. The options are `unaligned`, and the `values` of a plain one.
function Operand:piece(to, options)
  local format, unaligned = self.format, options.unaligned
  if self.quantised then
    local loads, words = loads_of(self, unaligned), 0
    for _, load in ipairs(loads) do words = words + load.words end
    local name = "ws_" .. (format.id or format.name) .. (self.ends and not unaligned and "_windows" or "")
    local function type()
      include_format(self, name, loads)
      return ("ws_quantised<%s, ws_%s, %d>"):format(name, to, self.length)
    end
    return { values = format.piece, words = words, type = type }
  end
  local align = not unaligned and self.align or format.align
  local values = self.scaled_by and 16 or options.values or 16 // math.min(format.bytes, sizes.bytes[to])
  local type = self.scaled_by and ("ws_scaled<ws_%s, %d, %d, %d>"):format(to, self.length, align, self.scaled_by)
    or ("ws_plain<ws_%s, ws_%s, %d, %d, %d>")
      :format(self.row_scales and "fp8" or format.name, to, values, self.length, align)
  local words = values * format.bytes // 4 + (self.scaled_by and 1 or 0)
  return { values = values, words = words, type = function() return type end }
end

-- C text for the start of one of its tensors. A stacked one is that of `expert`.
local function start(self, suffix, stride)
  local name = self.name .. suffix
  if not self.stacked then return name end
  return (self.tabled and "ws_table_entry(%s, expert)" or "%s + expert * %s_" .. stride):format(name, name)
end

-- C text for its ws_matrix.
function Operand:matrix()
  local planes = { ("{%s, %s_stride}"):format(start(self, "", "expert_stride"), self.name) }
  for _, plane in ipairs(self.format.planes) do
    local suffix = "_" .. plane.name
    planes[#planes + 1] = plane.columns
      and ("{%s, %s_stride, %d}"):format(start(self, suffix, "expert_stride"), self.name .. suffix, plane.rows) or nil
  end
  return ("ws_matrix{%s}"):format(table.concat(planes, ", "))
end

-- C text that applies its global scale, row scales and bias to `count` sums, from row `first` of `rows`.
function Operand:finish_text(count, rows, first, sums)
  local name, global = self.name, self.format.global
  if not (self.row_scales or global or self.biased) then return "" end
  return ("ws_finish<%s, %s>{%s, %s, %s}\n    .apply<%s, %s>(%s, %s);"):format(
    self.row_scales == true, self.biased == true,
    global and ("ws_read<ws_f32>(%s_global, %s)"):format(name, self.stacked and "expert" or 0) or "1.0f",
    self.row_scales and start(self, "_scale", "stride") or "nullptr",
    self.biased and ("%s_bias + expert * %s_bias_stride"):format(name, name) or "nullptr", count, rows, first, sums)
end

-- The names of its tables of pointers.
function Operand:pointer_tables()
  local names = { self.name }
  for i, plane in ipairs(self.format.planes) do names[i + 1] = ("%s_%s"):format(self.name, plane.name) end
  return self.tabled and names or {}
end

-- The parameters that bring its tensors.
function Operand:parameters()
  local list = self.program:tensor(self.name, self.source)
  for _, suffix in ipairs { "_scale", "_zero", "_global", "_bias" } do
    local more = self.program:tensor(self.name .. suffix)
    table.move(more, 1, #more, #list + 1, list)
  end
  return list
end

return Operand
