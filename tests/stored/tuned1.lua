-- The spec of tuned1.tuning.json, which holds every choice that `tune` could write in tuning format 1.
for i = 1, 16 do
  gemm("gemm_" .. i) { n = 640, k = 2560, dtype = "bf16" }
  experts("experts_" .. i) {
    experts = 32, k = 4, hidden = 1024, intermediate = 512, formats = { gate = "q8_0", up = "q8_0", down = "bf16" },
  }
  moe("moe_" .. i) {
    hidden = 2048, intermediate = 768, router = { experts = 128, k = 8, renormalize = true },
    formats = { gate = "q4_k", up = "q4_k", down = "q6_k" },
  }
end
