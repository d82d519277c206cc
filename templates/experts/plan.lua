local Program = require "kernel.program"
local add_variants = require "experts.variants"

return function(kernel, target, choices)
  local program = Program.new(kernel, target, choices)
  add_variants(program)
  return program:finish()
end
