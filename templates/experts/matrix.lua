-- One weight matrix of a layer: how kernels receive it, and the C type of its pieces.
local formats = require "formats"

local Matrix = {}
Matrix.__index = Matrix

-- How decode holds the vector that a matrix multiplies, with the arguments of its ws_input.
Matrix.forms = {
  { name = "bytes", quantised = true, arguments = "true" },
  { name = "bytes_4", quantised = true, span = 4, arguments = "true, 4" },
  { name = "bytes_16", quantised = true, span = 16, arguments = "true, 16" },
  { name = "floats", quantised = false, arguments = "false" },
}

-- A target that loads aligned windows takes a small block as one load, since its fields share those.
local function loads_of(format, target)
  local whole = not target.unaligned and format.piece == format.values and format.align < 8
  return whole and { { "block", format.bytes, "0" } } or format.loads
end

-- `name` is the tensor's, and `length` the values in a row.
function Matrix.new(program, name, format_name, length, routed)
  local format = formats.by_name[format_name]
  local self = { program = program, name = name, format = format, length = length, routed = routed }
  setmetatable(self, Matrix)
  self.quantised = not format.plain
  for _, form in ipairs(Matrix.forms) do
    if form.quantised == self.quantised and form.span == format.span then self.form = form end
  end
  -- Without wide loads at any address, plain rows are fast only where they are aligned.
  self.aligns = format.plain and not program.target.unaligned and length * format.bytes % 16 == 0
  if self.quantised then program:include("formats/runs.hip.in") end
  if format.source then program:include("formats/source.hip.in", { format = format }, format_name .. " source") end
  if self.quantised then
    self.loads = loads_of(format, program.target)
    program:include("formats/quantised.hip.in", { format = format, loads = self.loads }, format_name)
  end
  return self
end

-- The values in a piece that unpacks to the type `to`. A `long` plain one has 32 bytes, so that four lanes ask for a
-- whole cache line.
function Matrix:piece_values(to, long)
  if long and not self.format.piece and not self.format.scaled then return 32 // self.format.bytes end
  return self.format.piece or 16 // math.min(self.format.bytes, to == "f32" and 4 or 2)
end

-- The registers that a piece takes while it is in flight.
function Matrix:piece_words(to, long)
  local format = self.format
  if format.plain then return self:piece_values(to, long) * format.bytes // 4 + (format.scaled and 1 or 0) end
  local words, shifted = 0, not self.program.target.unaligned and format.align < 8
  for _, load in ipairs(self.loads) do
    words = words + (load[2] + (shifted and load[2] > format.align and 8 - format.align or 0) + 3) // 4
  end
  return words
end

-- The fewest values of k that a tile can take at a step.
function Matrix:least_step() return self:piece_values("bf16") * (self.format.woven and 2 or 1) end

function Matrix:piece_type(to, unaligned, long)
  local name, align = self.format.name, self.aligns and not unaligned and 16 or self.format.align
  if self.quantised then return ("ws_quantised<ws_%s, %d>"):format(name, self.length) end
  if self.format.scaled then return ("ws_%s<ws_%s, %d, %d>"):format(name, to, self.length, align) end
  return ("ws_plain<ws_%s, ws_%s, %d, %d, %d>"):format(name, to, self:piece_values(to, long), self.length, align)
end

function Matrix:row_bytes() return self.length // self.format.values * self.format.bytes end

-- C text for its format's table in a decode kernel's LDS.
function Matrix:near_table() return self.format.table and ("lds.%s_table"):format(self.format.name) or "nullptr" end

local function of_expert(self, name)
  return self.routed and ("%s + expert * %s_expert_stride"):format(name, name) or name
end

-- C text for a ws_matrix. A routed one is that of `expert`.
function Matrix:view()
  local scales = self.format.scaled
    and ("%s, %s_scale_stride"):format(of_expert(self, self.name .. "_scale"), self.name)
  return ("ws_matrix{%s, %s_stride, %s}"):format(of_expert(self, self.name), self.name, scales or "nullptr, 0")
end

-- Appends its tensors to a list of parameters.
function Matrix:add_parameters(parameters)
  for _, suffix in ipairs { "", "_scale", "_bias" } do
    parameters[#parameters + 1] = self.program:tensor(self.name .. suffix)
  end
end

return Matrix
