-- Decodes the part of MessagePack that a code object's metadata uses.
local packed = {
  [0xcc] = ">I1", [0xcd] = ">I2", [0xce] = ">I4", [0xcf] = ">I8", [0xd0] = ">i1", [0xd1] = ">i2", [0xd2] = ">i4",
  [0xd3] = ">i8", [0xca] = ">f", [0xcb] = ">d", [0xd9] = ">s1", [0xda] = ">s2", [0xdb] = ">s4",
}

local decode

local function collection(bytes, is_map, count, at)
  local result = {}
  for index = 1, count do
    local key = index
    if is_map then key, at = decode(bytes, at) end
    result[key], at = decode(bytes, at)
  end
  return result, at
end

-- Returns the value at `at`, and the position after it.
function decode(bytes, at)
  local tag = bytes:byte(at)
  at = at + 1
  if tag < 0x80 then return tag, at end
  if tag < 0xa0 then return collection(bytes, tag < 0x90, tag & 15, at) end
  if tag < 0xc0 then return string.unpack("c" .. (tag & 31), bytes, at) end
  if tag < 0xc4 then return tag == 0xc3, at end
  if tag >= 0xe0 then return tag - 256, at end
  if tag >= 0xdc then
    return collection(bytes, tag >= 0xde, string.unpack(tag & 1 == 0 and ">I2" or ">I4", bytes, at))
  end
  return string.unpack(assert(packed[tag], "unknown MessagePack tag"), bytes, at)
end

return function(bytes) return (decode(bytes, 1)) end
