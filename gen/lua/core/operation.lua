-- The usual op.lua: an operation whose parts are the files of its folder. A spec that is only being checked
-- never loads the plan.
return function(name)
  local schema = require(name .. ".fields")
  return {
    fields = schema.fields,
    check = schema.check,
    signature = require(name .. ".signature"),
    plan = function(...) return require(name .. ".plan")(...) end,
    tunables = function(...) return require(name .. ".tunables")(...) end,
    test = name .. "/test.c.in",
  }
end
