-- A whole layer of gpt-oss-20b.
targets { "gfx1100", "gfx1151", "gfx1201", "gfx942" }

moe "layer" {
  hidden = 2880, intermediate = 2880, activation = "swiglu_oai", limit = 7, biases = true,
  router = { experts = 32, k = 4, score = "softmax", renormalize = true, logit_bias = true },
  formats = { gate = "mxfp4", up = "mxfp4", down = "mxfp4" },
}
