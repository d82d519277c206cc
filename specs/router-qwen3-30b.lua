-- The router of Qwen3-30B-A3B.
targets { "gfx1100", "gfx1151", "gfx1201", "gfx942" }

router "route" { experts = 128, k = 8, score = "softmax", renormalize = true }
