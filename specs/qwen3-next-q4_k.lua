-- The routed experts of Qwen3-Next-80B-A3B in q4_k.
targets { "gfx1100", "gfx1151", "gfx1201", "gfx942" }

moe "layer" {
  hidden = 2048, intermediate = 512, activation = "swiglu",
  router = { experts = 512, k = 10, score = "softmax", renormalize = true },
  formats = { gate = "q4_k", up = "q4_k", down = "q4_k" },
}
