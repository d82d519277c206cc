-- Generates all of a build that needs no compiler. gen/build.c gets:
--   name, kernels  the bundle's records
--   files          a list of { path, text } to write under the output folder
--   jobs           what to compile; core/objects.lua takes the results
local banner = require "core.banner"
local errors = require "core.errors"
local merge = require("core.fields").merge
local operations = require "core.operations"
local records = require "core.records"
local target_list = require "core.target_list"
local tuning = require "core.tuning"

local function wanted_targets(spec, options)
  local names = options.targets and target_list.parse(options.targets) or spec.targets
  if #names == 0 then
    print(spec.path .. ": no targets are given, so the bundle holds sources alone, as with --target jit")
    names = { "jit" }
  end
  local list = target_list.expand(names, not options.bundle_only)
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
  local forced = merge(options.choices, tuning.parse(options.choose))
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

local function compile_job(kernel, target, build, source_path)
  local nvidia = target.vendor == "nvidia"
  return {
    build = build, target = target, nvidia = nvidia, chip = target.name, source = build.source,
    flags = nvidia and build.nvidia_flags or build.amd_flags, source_path = source_path,
    object_path = ("%s/%s.%s"):format(target.name, kernel.name, nvidia and "cubin" or "hsaco"),
    stamp_path = ("%s/.%s.stamp"):format(target.name, kernel.name),
  }
end

local function add_build(product, declared, wanted, options)
  local plan, kernel = make_plan(product.spec, declared, wanted, options)
  local target = wanted.target
  local stem = target.name .. "/" .. kernel.name
  local build = records.build(kernel, target, plan.variants)
  build.source = banner(kernel, target, plan.variants) .. plan.source
  table.insert(product.files, { path = stem .. ".hip", text = build.source })
  if not options.bundle_only then
    local env = { kernel = kernel, target = target, variants = plan.variants }
    local test = render(operations.by_name[kernel.operation].test, env)
    table.insert(product.files, { path = stem .. "_test.c", text = test })
  end
  if wanted.compile and not options.sources_only then
    table.insert(product.jobs, compile_job(kernel, target, build, stem .. ".hip"))
  end
  return build
end

return function(spec, options)
  local product = { name = spec.name, spec = spec, options = options, kernels = {}, files = {}, jobs = {} }
  local targets = wanted_targets(spec, options)
  for index, name in ipairs(options.kernel and { options.kernel } or spec.kernel_names) do
    local kernel = spec.find(name)
    product.kernels[index] = records.kernel(kernel)
    local builds = product.kernels[index].builds
    for i, wanted in ipairs(targets) do builds[i] = add_build(product, kernel, wanted, options) end
  end
  return product
end
