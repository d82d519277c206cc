-- An operation that only the tests' copy of the program has. It applies each packed-byte primitive to a row.
local Program = require "kernel.program"
local sizes = require "kernel.sizes"
local tensors = require "core.tensors"

local function signature()
  local list, add = tensors.list()
  add("operands", "i32", { tensors.TOKENS, 5 })
  add("results", "i32", { tensors.TOKENS, 6 }, "output")
  return { tensors = list, scalars = {} }
end

local function plan(kernel, target)
  local program, block = Program.new(kernel, target), 64
  local step = program:step {
    name = "all", template = "bytes/kernel.hip.in", block = block, grid = { sizes.tiles(block, 1) },
    parameters = { program:tensor("operands"), program:tensor("results", nil, true), Program.tokens },
  }
  program:variant { name = "all", steps = { step } }
  return program:finish()
end

return {
  fields = {}, check = function() end, signature = signature, plan = plan, tunables = function() return {} end,
  test = "bytes/test.c.in",
}
