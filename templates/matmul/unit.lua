-- The matrix unit of a product.
local matrix_unit = require "prelude.matrix"

local units = {}

function units.of(product, type)
  return matrix_unit(product.program.target, product.type or type or "bf16", product.operands[1].length)
end

function units.include(program, unit)
  program:include("prelude/matrix/common.hip.in")
  program:include(unit.template, { unit = unit }, unit.name)
end

return units
