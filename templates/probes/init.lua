-- A kernel for each lane move, dot product and matrix instruction that the prelude relies on. `wavesmith report` runs
-- them on a card and in `sim`, and compares the results.
local targets = require "targets"

-- Bits that are set and bits that are drawn, for values of ±1, ±1.25, ±1.5 and ±1.75, whose products sum exactly.
local VALUES = {
  f32 = { 0x3f800000, 0x80600000 }, f16 = { 0x3c003c00, 0x83008300 }, bf16 = { 0x3f803f80, 0x80608060 },
  fp8 = { 0x40404040, 0x86868686 }, i8 = { 0, 0xffffffff },
}

local function dpp(name, control)
  return { name, ("__builtin_amdgcn_update_dpp(0u, v, 0x%x, 0xf, 0xf, true)"):format(control) }
end

-- Each is { name, expression }. `v` and `w` are a lane's own random words, and `halves` two of its f16 values.
local EVERY_CHIP = {
  { "ds_bpermute", "__builtin_amdgcn_ds_bpermute(4 * (w % WAVE), v)" },
  { "readlane", "__builtin_amdgcn_readlane(v, WAVE - 1)" },
  { "readfirstlane", "__builtin_amdgcn_readfirstlane(v)" },
  { "perm", "__builtin_amdgcn_perm(v, w, (v >> 3) & 0x07070707)" },
  { "fdot2", "(int)__builtin_rintf(16 * __builtin_amdgcn_fdot2(halves(v), halves(w), 1.0f, false))" },
  { "ds_swizzle_and_or", "__builtin_amdgcn_ds_swizzle(v, 15 | 16 << 5)" }, dpp("dpp_quad_perm_repeat", 0xf5),
  dpp("dpp_quad_perm", 0xb1), dpp("dpp_row_mirror", 0x140), dpp("dpp_row_half_mirror", 0x141),
}
local BY_LANES = {
  row_bcast = {
    { "ballot_w64", "__builtin_amdgcn_ballot_w64(v & 256) >> lane / 2" },
    { "ds_swizzle_xor", "__builtin_amdgcn_ds_swizzle(v, 0x401f)" }, dpp("dpp_row_ror", 0x128),
    -- Only these rows get a value that is used.
    { "dpp_row_bcast15", "__builtin_amdgcn_update_dpp(0u, v, 0x142, 0xf, 0xf, true) * (lane / 16 % 2)" },
    { "dpp_row_bcast31", "__builtin_amdgcn_update_dpp(0u, v, 0x143, 0xf, 0xf, true) * (lane / 32)" },
  },
  permlane = {
    { "ballot_w32", "__builtin_amdgcn_ballot_w32(v & 256)" }, dpp("dpp_row_xmask", 0x164),
    { "permlanex16", "__builtin_amdgcn_permlanex16(v, v, 0x76543210u, 0xfedcba98u, false, false)" },
  },
}
local DOT4 = {
  sdot4 = { "sdot4", "__builtin_amdgcn_sdot4(v, w, 7, false)" },
  sudot4 = { "sudot4", "__builtin_amdgcn_sudot4(true, v, true, w, 7, false)" },
}
local FP8 = { "cvt_pk_f32_fp8", "(int)(512 * __builtin_amdgcn_cvt_pk_f32_fp8(v & 0x7e7e7e7e, true)[1])" }

-- Each is { builtin, its values, the operand's element, their count }, where a count of 0 is no vector.
local f32, f16 = { "mfma_f32_16x16x4f32", "f32", "float", 0 }, { "mfma_f32_16x16x16f16", "f16", "_Float16", 4 }
local bf16, i8 = { "mfma_f32_16x16x16bf16_1k", "bf16", "short", 4 }, { "mfma_i32_16x16x16i8", "i8", "int", 0 }
local fp8, wide_i8 = { "mfma_f32_16x16x32_fp8_fp8", "fp8", "long", 0 }, { "mfma_i32_16x16x32_i8", "i8", "long", 0 }
local MATRICES = {
  cdna1 = { f32, f16, i8, { "mfma_f32_16x16x8bf16", "bf16", "short", 2 } },
  cdna2 = { f32, f16, bf16, i8 },
  cdna3 = { f32, f16, bf16, wide_i8, fp8 },
  cdna4 = {
    f32, f16, wide_i8, fp8, { "mfma_f32_16x16x32_f16", "f16", "_Float16", 8 },
    { "mfma_f32_16x16x32_bf16", "bf16", "__bf16", 8 }, { "mfma_i32_16x16x64_i8", "i8", "int", 4 },
  },
  rdna3 = {
    { "wmma_f32_16x16x16_f16_w32", "f16", "_Float16", 16 }, { "wmma_f32_16x16x16_bf16_w32", "bf16", "short", 16 },
    { "wmma_i32_16x16x16_iu8_w32", "i8", "int", 4 },
  },
  rdna4 = {
    { "wmma_f32_16x16x16_f16_w32_gfx12", "f16", "_Float16", 8 },
    { "wmma_f32_16x16x16_bf16_w32_gfx12", "bf16", "short", 8 },
    { "wmma_i32_16x16x16_iu8_w32_gfx12", "i8", "int", 2 }, { "wmma_f32_16x16x16_fp8_fp8_w32_gfx12", "fp8", "int", 2 },
  },
}

-- Returns the source, after calling `describe(flags, wave, symbol, ...)`. A chip that is not AMD's has neither.
return function(chip, describe)
  local target = targets.by_name[chip]
  if not target or target.vendor ~= "amd" then return "" end
  local moves, symbols = {}, {}
  for _, list in ipairs { EVERY_CHIP, BY_LANES[target.lanes], { DOT4[target.dot4] }, { target.fp8 and FP8 } } do
    table.move(list, 1, #list, #moves + 1, moves)
  end
  local matrices = MATRICES[target.family] or {}
  for _, list in ipairs { moves, matrices } do
    for _, probe in ipairs(list) do symbols[#symbols + 1] = probe[1] end
  end
  describe(table.concat(target.amd_flags, " "), target.wave, table.unpack(symbols))
  return render("probes/probes.hip.in", { target = target, moves = moves, matrices = matrices, values = VALUES })
end
