-- The spec of embedded.c. Any GPU but this target compiles the bundle's portable source at load.
targets { "gfx1100" }

moe "layer" {
  hidden = 64, intermediate = 32, activation = "swiglu",
  router = { experts = 4, k = 2, score = "softmax", renormalize = true },
  formats = { gate = "f32", up = "f32", down = "f32" },
}
