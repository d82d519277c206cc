-- E2M1(code) * E4M3(scale) * global. The even column is in a byte's low half.
local planar = require "formats.planar"

return {
  values = 16, bytes = 8, align = 8, span = 1, zero = 12, floats = true, global = true,
  vary = function(_, length)
    local format, entry_of = planar.layout("nvfp4_planar", length, 16, { { "scale", "u8", 1 } })
    -- ws_fp8::get makes tiles spill: its constants on gfx906, and its instruction's operand on gfx12.
    format.run = ([[
// In a half's fields an E4M3 code is short by 256, and an eighth bit makes a NaN of it.
const unsigned fields = (signed char)(%s) * 128 & 0xbf80;
return ws_e2m1_run<FLOATS>(q.w + 2 * r, 128 * ws_from_half(fields | ((fields + 0x80) & 0x4000)));]])
      :format(entry_of.scale)
    return format
  end,
}
