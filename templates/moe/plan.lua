local Program = require "kernel.program"
local Routing = require "moe.routing"
local add_variants = require "experts.variants"

return function(kernel, target, choices)
  local program = Program.new(kernel, target, choices)
  add_variants(program, Routing.new(program))
  return program:finish()
end
