-- The table of an open spec, made from what the sandbox declared. gen/spec.c reads its lists of text.
local errors = require "core.errors"
local operations = require "core.operations"
local place = require "core.place"

-- What plans and tests are given.
local function make_kernel(spec, declaration)
  local fail = place(spec, declaration).fail
  return {
    name = declaration.name,
    operation = declaration.operation,
    config = declaration.config,
    signature = operations.by_name[declaration.operation].signature(declaration.config),
    fail = function(field, message, ...)
      fail(field, message:find(field, 1, true) and message or field .. ": " .. message, ...)
    end,
  }
end

return function(path, name, text, declared)
  declared = assert(load("return " .. declared, "=declared", "t", {}))()
  local spec = {
    path = path, name = name, text = text, targets = declared.targets, known_targets = require("targets").names,
    kernels = {}, kernel_names = {}, tuning = {},
  }
  for index, declaration in ipairs(declared.kernels) do
    spec.kernels[declaration.name], spec.kernel_names[index] = make_kernel(spec, declaration), declaration.name
  end

  function spec.find(kernel)
    return spec.kernels[kernel]
      or errors.refuse("%s: no kernel %s%s", path, errors.show(kernel), errors.choices(kernel, spec.kernel_names))
  end
  return spec
end
