-- The cards that `wavesmith inspect --card` models, with their makers' figures. A chip's first card is its default.
--
-- units      multiprocessors, each of four SIMDs. On RDNA one is a pair of CUs
-- ghz        the boost clock
-- gbps       memory's peak, in GB/s. An iGPU has that of a common system
-- cache_mib  the last cache
local function card(name, chip, units, ghz, gbps, cache_mib, product)
  return {
    name = name, chip = chip, units = units, simds = 4 * units, ghz = ghz, gbps = gbps, cache_mib = cache_mib,
    product = product,
  }
end

return {
  card("mi50", "gfx906", 60, 1.725, 1024, 4, "Instinct MI50"),
  card("mi100", "gfx908", 120, 1.502, 1229, 8, "Instinct MI100"),
  card("mi210", "gfx90a", 104, 1.7, 1638, 8, "Instinct MI210"),
  card("mi300x", "gfx942", 304, 2.1, 5300, 256, "Instinct MI300X"),
  card("mi355x", "gfx950", 256, 2.4, 8000, 256, "Instinct MI355X"),
  card("rx6800xt", "gfx1030", 36, 2.25, 512, 128, "Radeon RX 6800 XT"),
  card("rx6700xt", "gfx1031", 20, 2.58, 384, 96, "Radeon RX 6700 XT"),
  card("rx6600", "gfx1032", 14, 2.49, 224, 32, "Radeon RX 6600"),
  card("680m", "gfx1035", 6, 2.2, 77, 2, "Radeon 680M with DDR5-4800"),
  card("rx7900xtx", "gfx1100", 48, 2.5, 960, 96, "Radeon RX 7900 XTX"),
  card("rx7800xt", "gfx1101", 30, 2.43, 624, 64, "Radeon RX 7800 XT"),
  card("rx7600", "gfx1102", 16, 2.655, 288, 32, "Radeon RX 7600"),
  card("780m", "gfx1103", 6, 2.7, 90, 2, "Radeon 780M with DDR5-5600"),
  card("890m", "gfx1150", 8, 2.9, 120, 2, "Radeon 890M with LPDDR5X-7500"),
  card("8060s", "gfx1151", 20, 2.9, 256, 32, "Radeon 8060S (Strix Halo)"),
  card("860m", "gfx1152", 4, 3.0, 120, 1, "Radeon 860M with LPDDR5X-7500"),
  card("rx9060xt", "gfx1200", 16, 3.13, 320, 32, "Radeon RX 9060 XT"),
  card("rx9070xt", "gfx1201", 32, 2.97, 640, 64, "Radeon RX 9070 XT"),
  card("h200", "sm_90", 132, 1.98, 4800, 60, "NVIDIA H200"),
}
