-- The files that engines take from a build, as a list of { path, text } with the bundle last.
local tensors = require "core.tensors"

local BYTES_PER_LINE = 24

-- C has no type for the rest, and `void` takes the caller's own.
local c_types = { f32 = "float", i8 = "int8_t", i32 = "int32_t", i64 = "int64_t" }

-- What the spec's C names start with: its stem as an identifier, outside what C and the runtime reserve.
local function c_prefix(stem)
  local prefix = stem:gsub("[^A-Za-z0-9]+", "_")
  local reserved = not prefix:find("^[A-Za-z]") or (prefix .. "_"):lower():find("^ws_")
  return ((reserved and "spec_" .. prefix or prefix):gsub("__", "_"):gsub("_$", ""))
end

local function byte_lines(bytes)
  local lines = {}
  for at = 1, #bytes, BYTES_PER_LINE do
    lines[#lines + 1] = table.concat({ bytes:byte(at, at + BYTES_PER_LINE - 1) }, ",") .. ","
  end
  return table.concat(lines, "\n")
end

return function(product, bundle)
  local name, files = product.name, {}
  local env = { prefix = c_prefix(name), kernels = {}, c_types = c_types, describe = tensors.describe }
  for index, record in ipairs(product.kernels) do env.kernels[index] = product.spec.kernels[record.name] end
  if not product.options.bundle_only then
    -- A wavesmith.h here would hide the runtime's.
    local path = name == "wavesmith" and "wavesmith_kernels.h" or name .. ".h"
    files[#files + 1] = { path = path, text = render("core/header.h.in", env) }
  end
  if product.options.embed then
    env.bytes = byte_lines(bundle)
    files[#files + 1] = { path = name .. "_bundle.c", text = render("core/bundle.c.in", env) }
  end
  files[#files + 1] = { path = name .. ".wsb", text = bundle }
  return files
end
