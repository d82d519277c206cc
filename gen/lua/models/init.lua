-- `wavesmith import`: from { path, format, keys, tensors } to the text of a spec. Only numbers and the rules'
-- own words reach the spec, so no text of a model's file can become code.
local formats = require "formats"
local layer = require "models.layer"
local refuse = require("core.errors").refuse
local Source = require "models.source"
local write = require "models.writer"

return function(file)
  local format = file.format and formats.by_name[file.format:lower()]
  if file.format and not format then
    refuse("--format %s is unknown. The formats are %s", Source.show(file.format), table.concat(formats.names, ", "))
  end
  local source = Source.new(file.path, file.keys)
  local read = require(file.tensors and "models.gguf" or "models.config")
  local family, layers = read(source, format and format.name, file.tensors)
  source:note(family.note)
  local kernels = {}
  for i, facts in ipairs(layers) do
    kernels[i] = { layer = facts.index, fields = layer.fields(source, facts) }
  end
  return write(family.title, source.notes, kernels)
end
