-- The router of Qwen3-Next-80B-A3B.
targets { "gfx1100", "gfx1151", "gfx1201", "gfx942" }

router "route" { experts = 512, k = 10, score = "softmax", renormalize = true }
