-- (code - zero) * scale. The even column is in a byte's low half, and zero is 8 without a plane of zeros.
return {
  values = 32, bytes = 16, align = 16,
  vary = function(config)
    local planes = { { name = "scale", type = config.scale_dtype, rows = 1, columns = config.group } }
    if config.zeros then planes[2] = { name = "zero", type = "u8", rows = 1, columns = config.group } end
    return { planes = planes, multiple = config.group }
  end,
}
