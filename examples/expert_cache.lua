-- The spec of expert_cache.c. The router is a kernel of its own, since the host must see its choice in time to fetch
-- the experts.
targets { "gfx1100" }

router "route" { experts = 16, k = 2, score = "softmax", renormalize = true }

experts "layer" {
  experts = 16, k = 2, hidden = 64, intermediate = 32, activation = "swiglu", addressing = "table",
  formats = { gate = "f32", up = "f32", down = "f32" },
}
