-- E2M1(code) * E4M3(scale) * global. The even column is in a byte's low half.
local planar = require "formats.planar"

return {
  values = 16, bytes = 8, align = 8, span = 1, zero = 12, floats = true, global = true,
  vary = function(_, length)
    local format, entry_of = planar.layout("nvfp4_planar", length, 16, { { "scale", "u8", 1 } })
    -- Four scales in a word are converted together.
    local scale = format.piece == 64 and "scales.w[0], r" or entry_of.scale .. ", 0"
    format.run = ("return ws_e2m1_run<FLOATS>(q.w + 2 * r, 0.5f * ws_fp8::get(%s));"):format(scale)
    return format
  end,
}
