-- E2M1(code) * E4M3(scale) * global. The even column is in a byte's low half.
return {
  values = 16, bytes = 8, align = 8, global = true,
  planes = { { name = "scale", type = "u8", rows = 1, columns = 16 } },
}
