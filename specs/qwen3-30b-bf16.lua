-- A layer of Qwen3-30B-A3B in bf16.
targets { "gfx1100", "gfx1151", "gfx1201", "gfx942" }

moe "layer" {
  hidden = 2048, intermediate = 768, activation = "swiglu",
  router = { experts = 128, k = 8, score = "softmax", renormalize = true },
  formats = { gate = "bf16", up = "bf16", down = "bf16" },
}
