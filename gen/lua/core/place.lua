-- Messages about one declaration of a spec. `spec` has `path` and `text`; `declaration` has `operation`, `line`
-- and perhaps `name`. Both functions take a field's path and a message, which is a format if values follow.
local errors = require "core.errors"

return function(spec, declaration)
  local function describe(field, message, ...)
    if select("#", ...) > 0 then message = message:format(...) end
    local line = require("core.locate")(spec.text, declaration.line, declaration.operation, field)
    local name = declaration.name and (' "%s"'):format(declaration.name) or ""
    return ("%s:%d: %s%s: %s"):format(spec.path, line, declaration.operation, name, message)
  end
  return {
    fail = function(...) errors.refuse("%s", describe(...)) end,
    warn = function(...) print(describe(...)) end,
  }
end
