local Program = require "kernel.program"
local ladder = require "experts.ladder"

return function(kernel, target, choices)
  local program = Program.new(kernel, target)
  ladder(program, choices)
  return program:finish()
end
