-- (code - zero) * scale. The even column is in a byte's low half, and zero is 8 without a plane of zeros.
local planar = require "formats.planar"

return {
  bit_fields = true, values = 32, bytes = 16, align = 16, span = 1, masked = true,
  vary = function(config, length)
    local planes = { { "scale", config.scale_dtype, 2 }, config.zeros and { "zero", "u8", 1 } or nil }
    local format, entry_of = planar.layout("int4_packed", length, config.group, planes)
    format.tiny_scales = config.scale_dtype == "bf16"
    format.zero, format.offset = not config.zeros and 8 or nil, config.zeros
    format.run = ([[
const float scale = ws_%s::get(%s, 0);
return {ws_nibble_run(q.w + 2 * r), scale%s};]])
      :format(config.scale_dtype, entry_of.scale, config.zeros and (", -scale * %s"):format(entry_of.zero) or "")
    return format
  end,
}
