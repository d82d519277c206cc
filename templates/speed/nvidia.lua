-- Reads nvdisasm's listing of a cubin, and prices its instructions as amd.lua does. It is how the model is checked.
local nvidia = { disassembler = { "nvdisasm", "--print-code" }, launch_us = 0.87 }

-- The matrix rates are what mma.sync reaches on Hopper, which is about 63% of the peak.
nvidia.families = {
  ampere = { peak = 1024, matrix = { HMMA = 645, IMMA = 1290 }, lds_bytes = 32, cache_bytes = 32 },
}

-- Every instruction takes an issue slot. These also hold a pipe of 16 or 4 lanes, for that many cycles.
local INTEGER_PIPE = {
  LOP3 = 2, SHF = 2, PRMT = 2, IADD3 = 2, LEA = 2, SEL = 2, ISETP = 2, FSETP = 2, FSET = 2, FMNMX = 2, VIMNMX = 2,
  F2FP = 2, I2FP = 2, MOV = 2,
}
local DEPTHS = { ["16816"] = 16, ["1688"] = 8, ["16832"] = 32 }

function nvidia.read(listing)
  local functions, code, label = {}, nil, nil
  for line in listing:gmatch("[^\n]+") do
    local guard, name, operands = line:match("^%s+/%*%x+%*/%s+(@%S+) +([%w_.]+) ?(.-) ?;")
    if not guard then name, operands = line:match("^%s+/%*%x+%*/%s+([%w_.]+) ?(.-) ?;") end
    if name and name ~= "NOP" then
      local jumps_to = name:find("^BRA") and operands:match("`%((.-)%)")
      code[#code + 1], label = {
        name = name, operands = operands, label = label, jumps_to = jumps_to,
        ends = not guard and (name == "EXIT" or name:find("^RET") or name == "BRA" and operands:find("^`")),
      }, nil
    elseif line:find("^%.text%.") then
      code = {}
      functions[line:match("^%.text%.(.+):")] = code
    else
      label = line:match("^(%.L[%w_]+):") or label
    end
  end
  return functions
end

local function lane_bytes(name)
  if name:find("^LDSM") then return 4 * (tonumber(name:match("%.(%d)$")) or 1) end
  return (tonumber(name:match("%.[US]?(%d+)")) or 32) // 8
end

function nvidia.counts(instruction, family, wave)
  local name = instruction.name
  local kind = name:match("^%w+")
  if family.matrix[kind] then
    local products = 16 * 8 * (DEPTHS[name:match("%.(%d+)")] or 16)
    return { matrix = 1, matrix_products = products, matrix_cycles = products / family.matrix[kind] }
  end
  if kind == "LDS" or kind == "LDSM" then return { lds_read = lane_bytes(name) } end
  if kind == "STS" then return { lds_written = lane_bytes(name) / 2 } end -- writes are as quick as reads
  if kind == "LDG" or kind == "LDGSTS" or kind == "LDL" then return { loads = 1, loaded = lane_bytes(name) } end
  if kind == "STG" then return { stores = 1 } end
  if kind == "BAR" then return { barriers = 1 } end
  return {
    vector = 1, vector_cycles = 1, exclusive_cycles = INTEGER_PIPE[kind],
    dot_products = kind == "IDP" and wave * name:match("%d") or nil,
    fused_products = kind == "FFMA" and wave or nil,
  }
end

function nvidia.issue_cycles(counts)
  return math.max(counts.instructions, counts.matrix_cycles, counts.exclusive_cycles)
end

function nvidia.counter(instruction)
  local name, operands = instruction.name, instruction.operands:gsub("%.reuse", "")
  local register, constant = operands:match("^(U?R%d+), %1, (%-?0x%x+)")
  if register and name:find("IADD") then return "adds", register, tonumber(constant) end
  register, constant = operands:match("PT, (U?R%d+), (%-?0x%x+)")
  local equates = name:find("ISETP%.NE") or name:find("ISETP%.EQ")
  if register and equates then return "compares", register, tonumber(constant) end
end

return nvidia
