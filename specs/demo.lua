-- A quantised layer that is small enough for the simulator.
targets { "gfx1100", "gfx1151", "gfx1201", "gfx942" }

moe "layer" {
  hidden = 512, intermediate = 256, activation = "swiglu",
  router = { experts = 16, k = 4, score = "softmax", renormalize = true },
  formats = { gate = "q4_k", up = "q4_k", down = "q6_k" },
}
