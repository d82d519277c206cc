-- `wavesmith import`: from a model's path to the text of a spec. Only numbers and the rules' own words reach the
-- spec, so no text of a model's file can become code. `readers` and `regex` come from gen/import.c.
local Files = require "models.files"
local formats = require "formats"
local layer = require "models.layer"
local refuse = require("core.errors").refuse
local Source = require "models.source"
local write = require "models.writer"

local function read_model(files, format)
  if files.is_gguf then
    local keys, tensors = files.readers.gguf(files.path)
    local source = Source.new(files.path, keys, files.notes)
    return source, require "models.gguf"(source, format, tensors)
  end
  local source = files:source(files.path)
  return source, require "models.config"(source, format, files)
end

return function(path, format_name, readers, regex)
  local format = format_name and formats.by_name[format_name:lower()]
  if format_name and not format then
    refuse("--format %s is unknown. The formats are %s", Source.show(format_name), table.concat(formats.names, ", "))
  end
  require("models.patterns").use(regex)
  local source, family, layers = read_model(Files.open(path, readers), format and format.name)
  source:note(family.note)
  local kernels = {}
  for i, facts in ipairs(layers) do
    kernels[i] = { layer = facts.index, fields = layer.fields(source, facts) }
  end
  return write(family, source.notes, kernels)
end
