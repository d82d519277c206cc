local Program = require "kernel.program"
local Routing = require "moe.routing"
local ladder = require "experts.ladder"

return function(kernel, target, choices)
  local program = Program.new(kernel, target)
  ladder(program, choices, Routing.new(program, choices))
  return program:finish()
end
