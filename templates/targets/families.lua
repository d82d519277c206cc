-- Facts per family and chip. One source serves all the chips of a family. Register files and LDS limits are
-- LLVM 22's; `units` is the multiprocessor count of a typical card, which only guides the choice of tiles.
--
-- lanes    how values move between lanes: "row_bcast" and "permlane" use DPP, "shuffle" is general
-- matrix   the matrix instructions: a name in prelude/matrix/, or none
-- dot4     the builtin for four signed byte products, or none
-- fp8      the encoding that the matrix unit reads, or none
-- copies   where 16 bytes a lane can go from global memory straight to LDS, whether the compiler lets a kernel
--          wait for copies "in_order", or only "together"
-- scatters  whether each lane of such a copy may give its own place in LDS
-- cache_bytes  the last cache, where it is large enough to prefetch into
-- schedules  its file in matmul/schedules/
-- flushes_f16  whether its matrix and dot instructions read f16 subnormals as 0
-- drifts   whether its matrix instructions' sums drift towards zero
-- loses_sums  whether LLVM 18 and 19 can drop the matrix unit's sums in a loop that is left from its head
-- unrolls_freely  whether a long unrolled product stays in the compiler's registers
-- unaligned  whether a wide load may have any address
local KiB, MiB = 1 << 10, 1 << 20

-- The vectoriser pairs f32 operations at the price of moves, which outnumber what it saves.
local amd_flags = {
  "-O3", "-std=c++17", "-mcode-object-version=5", "-fuse-cuid=none", "-ffp-contract=off",
  "-fno-slp-vectorize", "-Werror=float-conversion",
}
local nvidia_flags = { "-std=c++17", "--fmad=false" }

local gcn_file = { per_simd = 256, granule = 4, max_waves = 10 }
local cdna_file = { per_simd = 512, granule = 8, max_waves = 8 }
local small_file = { per_simd = 1024, granule = 16, max_waves = 16 }
local large_file = { per_simd = 1536, granule = 24, max_waves = 16 }

local function amd(family)
  family.vendor, family.amd_flags, family.unaligned = "amd", amd_flags, true
  family.dot2, family.schedules = not family.flushes_f16, family.schedules or "cdna"
  family.lds_bytes = family.lds_bytes or 64 * KiB
  family.lanes = family.wave == 64 and "row_bcast" or "permlane"
  -- An RDNA multiprocessor is a pair of CUs, which share twice the LDS that one block may have.
  family.lds_per_unit = family.wave == 64 and family.lds_bytes or 2 * family.lds_bytes
  return family
end

local function portable(wave)
  local name = "portable" .. wave
  return {
    family = name, vendor = "any", wave = wave, lanes = "shuffle", units = 64, lds_bytes = 48 * KiB,
    amd_flags = amd_flags, nvidia_flags = wave == 32 and nvidia_flags or nil, unaligned = wave == 64,
    schedules = "portable", chips = { { name = name } },
  }
end

return {
  amd {
    family = "gcn5", wave = 64, vgprs = gcn_file, units = 60, dot4 = "sdot4", schedules = "dot2",
    chips = { { name = "gfx906" } },
  },
  amd {
    family = "cdna1", wave = 64, vgprs = gcn_file, units = 120, dot4 = "sdot4", matrix = "cdna1", loses_sums = true,
    schedules = "early_cdna", chips = { { name = "gfx908" } },
  },
  amd {
    family = "cdna2", wave = 64, vgprs = cdna_file, units = 104, dot4 = "sdot4", matrix = "cdna2", flushes_f16 = true,
    schedules = "early_cdna", chips = { { name = "gfx90a" } },
  },
  amd {
    family = "cdna3", wave = 64, vgprs = cdna_file, units = 304, dot4 = "sdot4", matrix = "cdna3", fp8 = "fp8_fnuz",
    cache_bytes = 256 * MiB, chips = { { name = "gfx942" } },
  },
  amd {
    family = "cdna4", wave = 64, vgprs = cdna_file, units = 256, dot4 = "sdot4", matrix = "cdna4", fp8 = "fp8",
    lds_bytes = 160 * KiB, copies = "together", cache_bytes = 256 * MiB,
    chips = { { name = "gfx950" } },
  },
  amd {
    family = "rdna2", wave = 32, vgprs = small_file, units = 40, dot4 = "sdot4", schedules = "dot2",
    chips = {
      { name = "gfx1030" }, { name = "gfx1031" }, { name = "gfx1032" }, { name = "gfx1033" },
      { name = "gfx1034" }, { name = "gfx1035" }, { name = "gfx1036" },
    },
  },
  amd {
    family = "rdna3", wave = 32, vgprs = small_file, units = 48, dot4 = "sudot4", matrix = "rdna3", drifts = true,
    schedules = "rdna3",
    chips = {
      { name = "gfx1100", vgprs = large_file, cache_bytes = 96 * MiB },
      { name = "gfx1101", vgprs = large_file, units = 30 },
      { name = "gfx1102", units = 16 }, { name = "gfx1103", units = 6 }, { name = "gfx1150", units = 8 },
      { name = "gfx1151", vgprs = large_file, units = 20, cache_bytes = 32 * MiB }, { name = "gfx1152", units = 4 },
      { name = "gfx1153", units = 2 },
    },
  },
  amd {
    family = "rdna4", wave = 32, vgprs = large_file, units = 32, dot4 = "sudot4", matrix = "rdna4", fp8 = "fp8",
    schedules = "rdna4",
    chips = { { name = "gfx1201", cache_bytes = 64 * MiB }, { name = "gfx1200", units = 16 } },
  },
  {
    -- The LDS limit is that of the family's smallest chips.
    family = "ampere", vendor = "nvidia", wave = 32, lanes = "shuffle", nvidia_flags = nvidia_flags,
    vgprs = { per_simd = 512, granule = 8, max_waves = 16 }, lds_bytes = 160 * KiB, lds_per_unit = 164 * KiB,
    units = 108, dot4 = "dp4a", matrix = "ampere", copies = "in_order", scatters = true, cache_bytes = 40 * MiB,
    schedules = "ampere", unrolls_freely = true,
    chips = { { name = "sm_80" }, { name = "sm_90", units = 132, lds_per_unit = 228 * KiB } },
  },
  portable(32),
  portable(64),
}
