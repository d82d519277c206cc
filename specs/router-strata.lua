-- The Strata engine's router, bit for bit.
targets { "gfx1100", "gfx1151", "gfx1201", "gfx942" }

router "route" { experts = 512, k = 10, numerics = "strata", renormalize = { floor = 2^-14 } }
