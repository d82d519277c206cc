-- Puts a compiled object into its build, with what the compiler says that each entry uses.
local msgpack = require "core.msgpack"
local read_elf = require "core.elf"

local FAILED = 4

local function fail(job, format, ...)
  error({ status = FAILED, message = job.object_path .. ": " .. format:format(...) })
end

local function read_metadata(job, elf)
  local used = {}
  for _, kernel in ipairs(msgpack(elf.notes.AMDGPU or fail(job, "the object has no metadata"))["amdhsa.kernels"]) do
    local args = 0
    for _, arg in ipairs(kernel[".args"] or {}) do
      if not arg[".value_kind"]:find("^hidden") then args = args + 1 end
    end
    used[kernel[".name"]] = {
      vgprs = kernel[".vgpr_count"], agprs = kernel[".agpr_count"], sgprs = kernel[".sgpr_count"],
      static_lds = kernel[".group_segment_fixed_size"], private_bytes = kernel[".private_segment_fixed_size"],
      spills = (kernel[".vgpr_spill_count"] or 0) + (kernel[".sgpr_spill_count"] or 0), args = args,
    }
  end
  return used
end

local function read_ptxas_log(log)
  local used = {}
  for symbol, report in log:gmatch("Compiling entry function '([%w_]+)'(.-Used [^\n]*)") do
    local function count(what) return tonumber(report:match("(%d+) " .. what)) or 0 end
    used[symbol] = {
      vgprs = count("registers"), static_lds = count("bytes smem"), private_bytes = count("bytes stack frame"),
      spills = count("bytes spill stores") // 4,
    }
  end
  return used
end

local function divide_up(a, b) return (a + b - 1) // b end

-- Waves per SIMD, as the registers and the LDS allow. Every chip's multiprocessor has four SIMDs.
local function occupancy(entry, target)
  local file, lds = target.vgprs, entry.static_lds + entry.dynamic_lds
  local allocated = divide_up(math.max(entry.vgprs, 1), file.granule) * file.granule
  local waves = math.min(file.max_waves, file.per_simd // allocated)
  if lds == 0 then return waves end
  return math.min(waves, divide_up(target.lds_per_unit // lds * divide_up(entry.block, target.wave), 4))
end

return function(job, object, log)
  local is_elf, elf = pcall(read_elf, object)
  if not is_elf then fail(job, "the compiler wrote no ELF file") end
  local used = job.nvidia and read_ptxas_log(log) or read_metadata(job, elf)
  job.build.object = object
  for _, entry in ipairs(job.build.entries) do
    entry.code_bytes = elf.functions[entry.symbol]
      or fail(job, "the plan launches %s, which is not there", entry.symbol)
    for key, value in pairs(used[entry.symbol] or {}) do entry[key] = value end
    if entry.args and entry.args ~= entry.arg_count then
      fail(job, "%s takes %d arguments, and the plan gives %d", entry.symbol, entry.args, entry.arg_count)
    end
    if entry.vgprs then entry.occupancy = occupancy(entry, job.target) end
  end
end
