-- Reads llvm-objdump's listing of an AMD code object, and prices its instructions. counts.lua names the counts.
local amd = {
  disassembler = { "llvm-objdump", "--disassemble" },
  launch_us = 3.9, -- of a node in a HIP graph, as published for gfx1100
}

-- vector     cycles of a vector instruction
-- matrix     multiply-adds per cycle and SIMD, by the inputs' type, from AMD's matrix instruction calculator
-- peak       the same for 16-bit inputs, by the chip's fastest instruction
-- lds_bytes  what LDS reads per cycle for one SIMD. It writes half as much
-- overlaps   vector instructions run beside a matrix one, after its first 4 cycles
-- exclusive  but packed and dot instructions do not
-- cache_bytes  what a multiprocessor gets from L2 per cycle
local function gfx9(family)
  family.vector, family.overlaps, family.cache_bytes, family.lds_bytes = 4, true, 32, family.lds_bytes or 32
  return family
end

local function rdna(family)
  family.vector, family.cache_bytes, family.lds_bytes = 1, 64, 64
  return family
end

amd.families = {
  gcn5 = gfx9 { peak = 32 },
  cdna1 = gfx9 { peak = 128, matrix = { f32 = 32, bf16 = 64, f16 = 128, byte = 128 } },
  cdna2 = gfx9 { peak = 128, matrix = { f32 = 32, bf16 = 128, f16 = 128, byte = 128 } },
  cdna3 = gfx9 { peak = 256, matrix = { f32 = 32, bf16 = 256, f16 = 256, byte = 512 }, exclusive = true },
  cdna4 = gfx9 {
    peak = 512, matrix = { f32 = 32, bf16 = 512, f16 = 512, byte = 1024 }, exclusive = true, lds_bytes = 64,
  },
  rdna2 = rdna { peak = 64 },
  rdna3 = rdna { peak = 128, matrix = { bf16 = 128, f16 = 128, byte = 128 } },
  rdna4 = rdna { peak = 256, matrix = { bf16 = 256, f16 = 256, byte = 512 } },
}

local MATRIX_START, SHORTEST_MATRIX = 4, 8 -- cycles

-- Gives each function's instructions, as { name, operands, label, jumps_to, ends }.
function amd.read(listing)
  local functions, code, start = {}, nil, 0
  for line in listing:gmatch("[^\n]+") do
    local name, operands, address, note = line:match("^\t(%S+) *([^/]*)// (%x+):(.*)")
    if not name then
      local at, symbol = line:match("^(%x+) <(.+)>:$")
      if symbol then code, start = {}, tonumber(at, 16); functions[symbol] = code end
    elseif name ~= "s_code_end" then
      code[#code + 1] = {
        name = name, operands = operands, label = tonumber(address, 16) - start,
        jumps_to = name:find("^s_c?branch") and tonumber(note:match("%+(0x%x+)>") or "0"),
        ends = name == "s_branch" or name == "s_endpgm",
      }
    end
  end
  return functions
end

local function lane_bytes(name)
  local bits, words = name:match("_[biu](%d+)"), name:match("dwordx?(%d?)")
  local bytes = bits and bits // 8 or words and 4 * (tonumber(words) or 1) or name:find("short") and 2 or 1
  return (name:find("2addr") or name:find("read2") or name:find("write2")) and 2 * bytes or bytes
end

local function matrix_counts(name, family)
  local m, n, k, inputs = name:match("_(%d+)x(%d+)x(%d+)(.*)")
  local products = m * n * k * (m == "4" and 16 or 1) -- the 4 x 4 shape comes in 16 blocks
  local rate = family.matrix[inputs:match("b?f16") or inputs:match("f32") or "byte"]
  return { matrix = 1, matrix_products = products, matrix_cycles = math.max(products / rate, SHORTEST_MATRIX) }
end

-- A dual instruction has its second half among its operands.
local function vector_counts(name, operands, family, wave)
  local text, dots = name .. " " .. operands, 0
  for depth in text:gmatch("dot(%d)") do dots = dots + depth end
  local _, singles = text:gsub("fmac?_f32", "")
  local fused = name:find("^v_pk_fmac?_f") and 2 or name:find("^v_fma_mix_f32") and 1 or singles
  local slow = name:find("^v_mul_[lh][oi]_[iu]32") or name:find("^v_mad_[co_]*[iu]64")
  local cycles = family.vector * (slow and not name:find("24") and 4 or 1)
  return {
    vector = 1, vector_cycles = cycles, dot_products = wave * dots, fused_products = wave * fused,
    exclusive_cycles = family.exclusive and (name:find("^v_pk_") or name:find("^v_dot")) and cycles or 0,
  }
end

function amd.counts(instruction, family, wave)
  local name = instruction.name
  if name:find("^v_wmma") or name:find("^v_mfma") then return matrix_counts(name, family) end
  if name:find("^v_") then return vector_counts(name, instruction.operands, family, wave) end
  if name:find("^ds_") then
    return { [(name:find("store") or name:find("write")) and "lds_written" or "lds_read"] = lane_bytes(name) }
  end
  if name:find("^[^s]%a+_load") or name:find("^scratch_load") then return { loads = 1, loaded = lane_bytes(name) } end
  if name:find("^global_store") then return { stores = 1 } end
  return { barriers = (name == "s_barrier" or name == "s_barrier_wait") and 1 or nil }
end

function amd.issue_cycles(counts, family)
  if not family.overlaps then return counts.matrix_cycles + counts.vector_cycles end
  return math.max(counts.matrix_cycles + counts.exclusive_cycles, counts.vector_cycles + MATRIX_START * counts.matrix)
end

-- What an instruction does to a loop's counter: "sets", "adds" or "compares", the register and the constant.
function amd.counter(instruction)
  local name = instruction.name
  local register, second, constant = instruction.operands:match("^(s%d+), (s?%d*),? (%S+) *$")
  if not register then register, constant = instruction.operands:match("^(s%d+), (%S+) *$") end
  constant = register and (second or register) == register and tonumber(constant)
  if not constant then return nil end
  if name:find("^s_movk?_[bi]32") then return "sets", register, constant end
  if name:find("^s_addk?_[co_]*[iu]32") then return "adds", register, constant end
  if name:find("^s_cmpk?_eq_[iu]32") or name:find("^s_cmpk?_lg_[iu]32") then return "compares", register, constant end
end

return amd
