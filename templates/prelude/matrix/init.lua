-- Which unit multiplies a type on a target. Every unit works on fragments of 16 weight rows by `tokens`
-- tokens, and gives a lane its results in runs of neighbouring features of one token. `direct` is its form for
-- fragments that each lane loads itself: the rows, the tokens, the chunks, and a lane's parts of each operand.
--
-- An instruction is { builtin, the operand's C type, its 32-bit words }.
local mfma_f16 = { "mfma_f32_16x16x16f16", "ws_vector<_Float16, 4>", 2 }
local mfma_bf16 = { "mfma_f32_16x16x16bf16_1k", "ws_vector<short, 4>", 2 }
local mfma_i8 = { "mfma_i32_16x16x16i8", "int", 1 }
local mfma_f32 = { "mfma_f32_16x16x4f32", "float", 1 }
local mfma_fp8 = { "mfma_f32_16x16x32_fp8_fp8", "ws_i64", 2 }

local families = {
  cdna1 = {
    layout = "mfma", chunks = 4, f32 = mfma_f32,
    f16 = mfma_f16, bf16 = { "mfma_f32_16x16x8bf16", "ws_vector<short, 2>", 1 }, i8 = mfma_i8,
  },
  cdna2 = { layout = "mfma", chunks = 4, f32 = mfma_f32, f16 = mfma_f16, bf16 = mfma_bf16, i8 = mfma_i8 },
  cdna3 = {
    layout = "mfma", chunks = 4, f32 = mfma_f32, f16 = mfma_f16, bf16 = mfma_bf16,
    i8 = { "mfma_i32_16x16x32_i8", "ws_i64", 2 }, fp8 = mfma_fp8,
  },
  cdna4 = {
    layout = "mfma", chunks = 4, f32 = mfma_f32, fp8 = mfma_fp8,
    f16 = { "mfma_f32_16x16x32_f16", "ws_vector<_Float16, 8>", 4 },
    bf16 = { "mfma_f32_16x16x32_bf16", "ws_vector<__bf16, 8>", 4 },
    i8 = { "mfma_i32_16x16x64_i8", "ws_vector<int, 4>", 4 },
  },
  rdna3 = {
    layout = "wmma", chunks = 2, repeated = true,
    f16 = { "wmma_f32_16x16x16_f16_w32", "ws_vector<_Float16, 16>", 8 },
    bf16 = { "wmma_f32_16x16x16_bf16_w32", "ws_vector<short, 16>", 8 },
    i8 = { "wmma_i32_16x16x16_iu8_w32", "ws_vector<int, 4>", 4 },
  },
  rdna4 = {
    layout = "wmma", chunks = 2,
    f16 = { "wmma_f32_16x16x16_f16_w32_gfx12", "ws_vector<_Float16, 8>", 4 },
    bf16 = { "wmma_f32_16x16x16_bf16_w32_gfx12", "ws_vector<short, 8>", 4 },
    i8 = { "wmma_i32_16x16x16_iu8_w32_gfx12", "ws_vector<int, 2>", 2 },
    fp8 = { "wmma_f32_16x16x16_fp8_fp8_w32_gfx12", "ws_vector<int, 2>", 2 },
  },
  ampere = {
    layout = "mma", chunks = 2,
    direct = { rows = 16, tokens = 8, chunks = 4, own_parts = 2, w_parts = 2, x_parts = 1 },
    f16 = { "m16n8k16.row.col.f32.f16.f16.f32" },
    bf16 = { "m16n8k16.row.col.f32.bf16.bf16.f32" },
    i8 = { "m16n8k32.row.col.s32.s8.s8.s32" },
  },
}

local DRIFTING_LENGTH = 8192 -- from here on, a drift of 3e-9 for each value of k nears the bound

-- Returns { type, template, tokens, chunks, ... } for rows of `length`. `type` is what the operands are converted to
-- first, and `chunks` is the chunks of k in one product.
return function(target, type, length)
  local fp8 = type:find("^fp8") ~= nil
  if type == "f16" and target.flushes_f16 then type = "f32" end
  if fp8 and type ~= target.fp8 then type, fp8 = "f16", false end
  local family = families[target.matrix]
  local instruction = family and family[fp8 and "fp8" or type]
  local unit = { type = type, sum = type == "i8" and "int" or "float", name = "ws_unit_" .. type }
  if instruction then
    unit.instruction, unit.repeated, unit.tokens, unit.chunks = instruction, family.repeated, 16, family.chunks
    local parts = family.repeated and 2 or 1
    unit.direct = family.direct
      or { rows = 16, tokens = 16, chunks = family.chunks, own_parts = 1, w_parts = parts, x_parts = parts }
    unit.adds_apart = target.drifts and type ~= "i8" and (length or 0) > DRIFTING_LENGTH
  else
    unit.tokens, unit.chunks = target.wave // 4, 1
    unit.direct = { rows = target.wave, tokens = 2, chunks = 1, own_parts = 1, w_parts = 2, x_parts = 1 }
  end
  unit.template = ("prelude/matrix/%s.hip.in"):format(instruction and family.layout or "lanewise")
  return unit
end
