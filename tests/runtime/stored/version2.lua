-- The spec of version2.wsb.xz, the first bundle of format 2. Every later release must run that very file.
targets { "gfx1100" }

router "route" { experts = 5, k = 2, score = "softmax", renormalize = true }

experts "layer" {
  experts = 4, k = 2, hidden = 32, intermediate = 32, addressing = "table",
  formats = { gate = "f32", up = "f32", down = "f32" },
}

moe "whole" {
  layers = { 1, 3 }, hidden = 32, intermediate = 32, router = { experts = 4, k = 2 },
  formats = { gate = "f32", up = "f32", down = "f32" },
}
