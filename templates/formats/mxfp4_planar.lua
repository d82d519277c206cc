-- E2M1(code) * 2^(scale - 127). The even column is in a byte's low half.
return {
  values = 32, bytes = 16, align = 16, planes = { { name = "scale", type = "u8", rows = 1, columns = 32 } },
}
