-- What the formats that look rows up in a grid share.
local grid = {}

-- A format's `table`, with a word for each row of one of grids/. `codes` lists what stands for each digit. Value i of a
-- row is in byte i % 4, and from i = 4 on in that byte's high nibble.
function grid.table(name, codes)
  local text, hex, words = require("formats.grids." .. name), {}, {}
  local eight = text:find("%s") == 9
  for digit, code in ipairs(codes) do hex[tostring(digit - 1)] = (eight and "%x" or "%02x"):format(code) end
  text = text:gsub(("(%d)"):rep(eight and 8 or 4), eight and "%8%4%7%3%6%2%5%1" or "%4%3%2%1"):gsub("%d", hex)
  for word in text:gmatch("%x+") do words[#words + 1] = tonumber(word, 16) end
  return words
end

grid.source = [[
// The grid's row whose number has byte i of `low` as its low half, and byte i of `high` as its high one.
WS_FN unsigned ws_grid_row(const unsigned *table, unsigned low, unsigned high, int i)
{
    const unsigned two_offsets = ws_permute(low, high, i < 2 ? 0x05010400u : 0x07030602u) * 4;
    return *(const unsigned *)((const char *)table + (i % 2 ? two_offsets >> 16 : two_offsets & 0xffff));
}

// The signs of a row of 8, each at bit 2 of its value's nibble, among bits that mean nothing. The product takes 24
// bits, and so only seven of them.
WS_FN unsigned ws_nibble_signs(unsigned bits, unsigned eighth) { return (bits & 127) * 0x00810204u + (eighth << 30); }

// The same where the eighth sign makes the count of negative values even.
WS_FN unsigned ws_even_signs(unsigned bits) { return ws_nibble_signs(bits, ws_popcount(bits & 127)); }

// A run of an iq2 format, from two rows and their signs. The table holds 64 + the values.
WS_FN ws_run ws_iq2_run(const ws_words<2> &rows, const ws_words<2> &signs, unsigned d, unsigned nibble)
{
    const unsigned codes[2] = {rows.w[0] | (signs.w[0] & 0x44444444u), rows.w[1] | (signs.w[1] & 0x44444444u)};
    const float scale = ws_from_half(d) * 0.125f * (2 * (nibble & 15) + 1);
    return {ws_look_up_run<true>(codes, ws_words<2>{{0x006b5948u, 0x00152738u}}), scale};
}
]]

return grid
