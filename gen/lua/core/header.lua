-- What core/header.h.in needs worked out.
local records = require "core.records"

local header = {}

local CASES_PER_LINE = 10

-- A table's pointers stand in for the stride of its first axis.
local function strided_axes(tensor) return #tensor.shape - 1 - (tensor.table and 1 or 0) end

function header.has_row_stride(tensor) return strided_axes(tensor) >= 1 end

function header.has_expert_stride(tensor) return strided_axes(tensor) == 2 end

function header.pointer_type(tensor, c_types)
  if tensor.table then return "const void *const *" end
  return ("%s%s *"):format(tensor.role == "input" and "const " or "", c_types[tensor.type] or "void")
end

function header.digest(kernel) return ("UINT64_C(0x%016x)"):format(records.digest(kernel)) end

-- The arms of a switch from a layer to the first kernel that lists it, each { name, lines of case labels }, and one
-- more than the last layer.
function header.layer_arms(kernels)
  local arms, taken, count = {}, {}, 0
  for _, kernel in ipairs(kernels) do
    local labels, lines = {}, {}
    for _, layer in ipairs(kernel.config.layers or {}) do
      if not taken[layer] then labels[#labels + 1] = ("case %d:"):format(layer) end
      taken[layer], count = true, math.max(count, layer + 1)
    end
    for first = 1, #labels, CASES_PER_LINE do
      lines[#lines + 1] = table.concat(labels, " ", first, math.min(first + CASES_PER_LINE - 1, #labels))
    end
    if #lines > 0 then arms[#arms + 1] = { name = kernel.name, lines = lines } end
  end
  return arms, count
end

return header
