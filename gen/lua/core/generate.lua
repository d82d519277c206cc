-- Generates a spec's sources and plans, for the library and the command alike. The product has:
--   name, kernels  the bundle's records, for gen/bundle.c
--   builds         a list of { kernel, target, variants, tunables, record, compile }, for core/folder.lua
local banner = require "core.banner"
local errors = require "core.errors"
local merge = require("core.fields").merge
local operations = require "core.operations"
local records = require "core.records"
local target_list = require "core.target_list"
local tuning = require "core.tuning"

local function wanted_targets(spec, options)
  local names = options.targets and target_list.parse(options.targets) or spec.targets
  local list = options.chip and target_list.for_device(options.chip, options.wave)
    or target_list.expand(#names > 0 and names or { "jit" }, not options.bundle_only)
  return options.like and target_list.like(list, options.like) or list
end

local function without_tiles(value)
  if type(value) ~= "table" then return value end
  local copy = {}
  for key, item in pairs(value) do
    if key ~= "tile" then copy[key] = without_tiles(item) end
  end
  return copy
end

-- A stored choice may have been made when the spec had other sizes.
local function tuned_plan(spec, kernel, wanted, options)
  local plan, target = operations.by_name[kernel.operation].plan, wanted.target
  local stored = tuning.choices(spec, kernel, target, wanted.tuned_as)
  local forced = merge(options.choices or {}, tuning.parse(options.choose))
  if not next(stored) then return plan(kernel, target, forced) end
  local fits, result = pcall(plan, kernel, target, merge(stored, forced))
  if fits then return result end
  if not errors.is_refusal(result) then error(result, 0) end
  result = plan(kernel, target, forced)
  tuning.warn(spec, 'the tiles of "%s" on %s no longer fit', kernel.name, wanted.tuned_as)
  return result
end

-- Returns the plan, and the kernel that it is for. A spec's tile and forced choices are meant for the named
-- targets, so a portable source that they do not fit chooses others.
local function make_plan(spec, kernel, wanted, options)
  if wanted.implied then
    local fits, result = pcall(tuned_plan, spec, kernel, wanted, options)
    if fits then return result, kernel end
    if errors.is_refusal(result) then kernel, options = without_tiles(kernel), {} end
  end
  return tuned_plan(spec, kernel, wanted, options), kernel
end

local function make_build(spec, declared, wanted, options)
  local plan, kernel = make_plan(spec, declared, wanted, options)
  local target = wanted.target
  local record = records.build(kernel, target, plan.variants)
  record.source = banner(kernel, target, plan.variants) .. plan.source
  return {
    kernel = kernel, target = target, variants = plan.variants, tunables = plan.tunables, record = record,
    compile = wanted.compile,
  }
end

return function(spec, options)
  local product = { name = spec.name, spec = spec, options = options, kernels = {}, builds = {} }
  local targets = wanted_targets(spec, options)
  for index, name in ipairs(options.kernel and { options.kernel } or spec.kernel_names) do
    local kernel = spec.find(name)
    product.kernels[index] = records.kernel(kernel)
    for _, wanted in ipairs(targets) do
      local build = make_build(spec, kernel, wanted, options)
      table.insert(product.builds, build)
      table.insert(product.kernels[index].builds, build.record)
    end
  end
  if options.choose then tuning.warn_of_unread(tuning.parse(options.choose), product.builds) end
  return product
end
