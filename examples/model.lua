-- The spec of route.c and graph.c.
targets { "gfx1100", "gfx1201", "gfx942" }

router "route" { experts = 128, k = 8, score = "softmax", renormalize = true }
