-- The words of a spec: `targets`, and one for each operation. Each checks what it is given at once, so a spec
-- may change a table and use it again.
local errors = require "core.errors"
local fields = require "core.fields"
local operations = require "core.operations"
local place = require "core.place"
local target_list = require "core.target_list"

local MAX_KERNELS, MAX_NAME = 1024, 100

local function check_name(name, kernels, fail)
  if type(name) ~= "string" then fail("", "a name in quotes must come first, not %s", errors.show(name)) end
  if not name:find("^[A-Za-z_][A-Za-z0-9_]*$") then
    fail("", "the name %s is not a plain identifier: use letters, digits and _, and no digit first", errors.show(name))
  end
  if name:find("^__") then fail("", "the name %s starts with __, which C reserves", errors.show(name)) end
  if (name .. "_"):find("^ws_") then fail("", "the name %s has Wavesmith's own prefix, ws", errors.show(name)) end
  if #name > MAX_NAME then fail("", "the name is longer than the limit of %d characters", MAX_NAME) end
  if #kernels == MAX_KERNELS then fail("", "the spec has more kernels than the limit of %d", MAX_KERNELS) end
  for _, other in ipairs(kernels) do
    if other.name == name then fail("", 'the name "%s" is used twice; it is already on line %d', name, other.line) end
  end
end

local function kernel_word(spec, declared, operation, current_line)
  local op = operations.by_name[operation]
  local read = fields.record(op.fields)
  return function(name, given)
    local kernel = { operation = operation, line = current_line() }
    check_name(name, declared.kernels, place(spec, kernel).fail)
    kernel.name = name
    declared.kernels[#declared.kernels + 1] = kernel
    local at = place(spec, kernel)
    local function define(value)
      if kernel.config then at.fail("", "the name is used twice: it has its fields already") end
      if type(value) ~= "table" then at.fail("", "a table of fields must follow, not %s", errors.show(value)) end
      local config = read(value, "", at.fail)
      op.check(config, at.fail, at.warn)
      kernel.config = config
    end
    return given == nil and define or define(given)
  end
end

local function targets_word(spec, declared, current_line)
  local first_line
  return function(names, ...)
    local line = current_line()
    local fail = place(spec, { operation = "targets", line = line }).fail
    if first_line then fail("", "they are already given on line %d; put all of them in one list", first_line) end
    first_line = line
    for key, name in pairs(type(names) == "table" and names or { names, ... }) do
      if math.type(key) ~= "integer" then fail(tostring(key), "this is a list, with no field %s", errors.show(key)) end
      local problem = target_list.problem(name)
      if problem then fail(tostring(name), problem) end
      declared.targets[#declared.targets + 1] = name
    end
    if #declared.targets == 0 then fail("", 'the list is empty. Name a target, or "jit"') end
  end
end

-- Returns the words, and a function that gives what they declared once the spec has run.
return function(spec, current_line)
  local declared = { targets = {}, kernels = {} }
  local words = { targets = targets_word(spec, declared, current_line) }
  for _, name in ipairs(operations.names) do words[name] = kernel_word(spec, declared, name, current_line) end

  return words, function()
    for _, kernel in ipairs(declared.kernels) do
      if not kernel.config then place(spec, kernel).fail("", "a table of fields must follow the name") end
    end
    if #declared.kernels == 0 then
      errors.refuse("%s:1: the spec declares no kernel. Add one of %s", spec.path, table.concat(operations.names, ", "))
    end
    return declared
  end
end
