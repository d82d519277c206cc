-- E2M1(code) * 2^(scale - 127). The even column is in a byte's low half.
local planar = require "formats.planar"

return {
  values = 32, bytes = 16, align = 16, span = 1, zero = 12, floats = true, tiny_scales = true,
  vary = function(_, length)
    local format, entry_of = planar.layout("mxfp4_planar", length, 32, { { "scale", "u8", 1 } })
    format.run = ("return ws_e2m1_run<FLOATS>(q.w + 2 * r, ws_e8m0_half(%s));"):format(entry_of.scale)
    return format
  end,
}
