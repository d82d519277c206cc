-- OCP E4M3, times one f32 scale per 128 x 128 block.
return {
  values = 1, bytes = 1, align = 1, plain = true,
  planes = { { name = "scale", type = "f32", rows = 128, columns = 128 } },
}
