-- The sizes of gpt-oss-20b in mxfp4, with plain SwiGLU and no biases.
targets { "gfx1100", "gfx1151", "gfx1201", "gfx942" }

moe "layer" {
  hidden = 2880, intermediate = 2880, activation = "swiglu",
  router = { experts = 32, k = 4, score = "softmax", renormalize = true },
  formats = { gate = "mxfp4", up = "mxfp4", down = "mxfp4" },
}
