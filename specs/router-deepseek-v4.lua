-- The routers of DeepSeek V4 Flash. Its first three layers take their ids from a table.
targets { "gfx1100", "gfx1151", "gfx1201", "gfx942" }

router "route" {
  experts = 256, k = 6, score = "sqrt_softplus", select_bias = true,
  renormalize = { epsilon = 1e-20 }, scale = 1.5,
}

router "route_hashed" {
  experts = 256, k = 6, score = "sqrt_softplus", select = "given",
  renormalize = { epsilon = 1e-20 }, scale = 1.5,
}
