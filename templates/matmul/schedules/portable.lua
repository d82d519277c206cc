-- Chips that we know nothing of, which multiply in f32.
return {
  layer = {
    { name = "one", tokens = 2 },
    { name = "decode", per_expert = 1.25, least = 4, tokens = 128, down = { wave_rows = 8 } },
    { name = "prefill_16", m = 16, per_expert = 11 },
    { name = "prefill_48", m = 48 },
  },
  weighted_gemm = require("matmul.schedules.dot2").weighted_gemm,
}
