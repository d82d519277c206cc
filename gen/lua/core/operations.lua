-- Every operation by name, and `names` in order: the folders that hold an op.lua.
local operations = { by_name = {}, names = {} }

for _, file in ipairs(template_names()) do
  local name = file:match("^([%w_]+)/op%.lua$")
  if name then
    operations.by_name[name] = require(name .. ".op")
    operations.names[#operations.names + 1] = name
  end
end

return operations
