-- A layer of Qwen3-30B-A3B in q4_k.
targets { "gfx1100", "gfx1151", "gfx1201", "gfx942" }

moe "layer" {
  hidden = 2048, intermediate = 768, activation = "swiglu",
  router = { experts = 128, k = 8, score = "softmax", renormalize = true },
  formats = { gate = "q4_k", up = "q4_k", down = "q4_k" },
}
