-- A whole layer of DeepSeek V4 Flash, past its three hashed ones, in the formats of ds4's smallest file.
targets { "gfx1100", "gfx1151", "gfx1201", "gfx942" }

moe "layer" {
  hidden = 4096, intermediate = 2048, activation = "swiglu_clamp", limit = 10,
  router = {
    experts = 256, k = 6, score = "sqrt_softplus", select_bias = true,
    renormalize = { epsilon = 1e-20 }, scale = 1.5,
  },
  formats = { router = "f16", gate = "iq2_xxs", up = "iq2_xxs", down = "q2_k" },
  shared = { intermediate = 2048, formats = { gate = "q8_0", up = "q8_0", down = "q8_0" } },
}
