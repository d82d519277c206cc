-- The spec of kernels1.wsb.xz, which Wavesmith 0.1.0 built with kernels1.tuning.json.
targets { "gfx1100" }

gemm "proj" { n = 48, k = 256, dtype = "f16" }

experts "mlp" {
  experts = 4, k = 2, hidden = 256, intermediate = 256, formats = { gate = "q8_0", up = "q8_0", down = "q8_0" },
}

moe "layer" {
  hidden = 256, intermediate = 256, router = { experts = 4, k = 2, renormalize = true },
  formats = { gate = "q4_k", up = "q4_k", down = "q8_0" },
}
