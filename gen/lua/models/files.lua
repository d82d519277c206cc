-- Finds a model's files from the path that the user gave. The readers each take a path, and refuse a bad file:
--
-- kind     "folder", "gguf", "pointer" (Git LFS's stand-in), "file", "other", or nil where nothing is there
-- names    of a folder's entries, but for hidden ones
-- config, index, header   the JSON of a small file, of a safetensors index, and at the start of a safetensors file
-- gguf     the keys and the tensors, each { dimensions..., type }, of all of a model's parts
local refuse = require("core.errors").refuse
local Source = require "models.source"

local Files = {}
Files.__index = Files

local CONFIG = "config.json"

local function has_extension(path, extension)
  return path:sub(-#extension):lower() == extension
end

-- One file of each GGUF model. An mmproj is a vision tower, and an imatrix is for quantising.
local function gguf_models(names)
  local models, seen = {}, {}
  for _, name in ipairs(names) do
    local stem = name:gsub("%-%d+%-of%-%d+%.gguf$", "")
    if has_extension(name, ".gguf") and not name:find("mmproj") and not name:find("^imatrix") and not seen[stem] then
      models[#models + 1], seen[stem] = name, true
    end
  end
  return models
end

function Files:list()
  self.names = self.readers.names(self.folder == "" and "." or self.folder)
  table.sort(self.names)
end

-- Publishers of GGUF files often add the original's config.json, which does not describe them.
function Files:choose_in_folder()
  self.folder = self.path:gsub("/*$", "/", 1)
  self:list()
  local has_config, models = self.readers.kind(self.folder .. CONFIG), gguf_models(self.names)
  if has_config and (#models == 0 or #self:ending(".safetensors") > 0) then
    return CONFIG
  elseif #models == 0 then
    refuse("%s: this folder has no config.json and no .gguf file", self.path)
  elseif #models > 1 then
    refuse("%s: this folder has %d GGUF models, such as %s and %s. Name one", self.path, #models,
      Source.show(models[1]), Source.show(models[2]))
  end
  return models[1]
end

-- `path` is then that of the config or the GGUF file. Only a file called config.json stands for its whole folder.
function Files.open(path, readers)
  local self = setmetatable({ path = path, readers = readers, names = {}, notes = {} }, Files)
  if readers.kind(path) == "folder" then
    self.name = self:choose_in_folder()
    self.path = self.folder .. self.name
  elseif has_extension(path, ".safetensors") or has_extension(path, ".safetensors.index.json") then
    refuse("%s: this file holds no routing rule; name the model's config.json or its folder", path)
  else
    self.folder, self.name = path:match("^(.-)([^/]*)$")
    if self.name == CONFIG and readers.kind(path) then
      self:list()
    end
  end
  self.is_gguf = has_extension(self.path, ".gguf") or readers.kind(self.path) == "gguf"
  return self
end

-- The names in the model's folder with this ending.
function Files:ending(extension)
  local found = {}
  for _, name in ipairs(self.names) do
    found[#found + 1] = has_extension(name, extension) and name or nil
  end
  return found
end

function Files:source(path, reader)
  return Source.new(path, self.readers[reader or "config"](path), self.notes)
end

-- The JSON file `name` beside the config, or nil. Beside NAME_config.json, it is first looked for as NAME_`name`.
function Files:beside(name, reader)
  local prefix = self.name:match("^(.*)config%.json$") or ""
  for _, path in ipairs { self.folder .. prefix .. name, self.folder .. name } do
    local kind = path ~= self.path and self.readers.kind(path)
    if kind == "file" then
      return self:source(path, reader)
    elseif kind then
      refuse("%s: this file says how the model is stored, but its text is not here. Download it again", path)
    end
  end
end

return Files
