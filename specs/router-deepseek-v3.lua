-- The router of DeepSeek V3 and R1.
targets { "gfx1100", "gfx1151", "gfx1201", "gfx942" }

router "route" {
  experts = 256, k = 8, score = "sigmoid", select_bias = true,
  groups = { count = 8, keep = 4, score = "top2" },
  renormalize = { epsilon = 1e-20 }, scale = 2.5,
}
