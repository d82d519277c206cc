-- What one wave does in some code. A count that is missing is 0.
--
-- instructions, matrix, vector, loads, stores, barriers   counts of instructions
-- matrix_products, dot_products, fused_products           multiply-adds of the whole wave, by unit
-- matrix_cycles, vector_cycles, exclusive_cycles          cycles, which the vendor's `issue_cycles` combines
-- lds_read, lds_written, loaded                           bytes of one lane
-- inner_loops                                             loops that it enters
local counts = {}

local ZEROS = { __index = function() return 0 end }

function counts.add(sum, more, times)
  for key, value in pairs(more) do sum[key] = sum[key] + value * times end
  return sum
end

function counts.new(from) return counts.add(setmetatable({}, ZEROS), from or {}, 1) end

return counts
