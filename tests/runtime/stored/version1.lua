-- The spec of version1.wsb.xz, which Wavesmith 0.1.0 built. Every later release must run that very file.
targets { "gfx1100" }

router "route" { experts = 5, k = 2, score = "softmax", renormalize = true }

experts "layer" {
  experts = 4, k = 2, hidden = 32, intermediate = 32,
  formats = { gate = "f32", up = "f32", down = "f32" },
}
