-- The layer of expert_parallel.c. The number of experts that a rank holds is part of its kernel, so there is
-- one kernel for each number of ranks.
targets { "gfx1100", "gfx942" }

router "route" { experts = 8, k = 3, score = "softmax", renormalize = true }

for _, ranks in ipairs { 1, 2, 4 } do
  experts("one_of_" .. ranks) {
    experts = 8 // ranks, k = 3, hidden = 64, intermediate = 96, activation = "swiglu",
    formats = { gate = "f32", up = "f32", down = "f32" },
  }
end
