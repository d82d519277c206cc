-- The two things that a build reads from a code object, which is 64-bit little-endian ELF:
-- { functions = { NAME = bytes of code }, notes = { OWNER = contents } }. Raises an error for anything else.
local SYMBOL_TABLE, NOTES, FUNCTION, SYMBOL_BYTES = 2, 7, 2, 24

local function sections_of(object)
  assert(object:find("^\127ELF\2\1"))
  local first, _, entry_bytes, count = string.unpack("<I8 c10 I2 I2", object, 1 + 0x28)
  local sections = {}
  for index = 0, count - 1 do
    local _, type, _, offset, size, link = string.unpack("<I4 I4 c16 I8 I8 I4", object, 1 + first + index * entry_bytes)
    sections[index] = { type = type, link = link, bytes = object:sub(offset + 1, offset + size) }
  end
  return sections
end

local function add_functions(functions, symbols, names)
  for at = 1, #symbols, SYMBOL_BYTES do
    local name, info, _, size = string.unpack("<I4 B c11 I8", symbols, at)
    if info & 15 == FUNCTION then functions[string.unpack("z", names, name + 1)] = size end
  end
end

local function add_notes(notes, bytes)
  local at = 1
  while at <= #bytes do
    local owner_bytes, size, _, owner = string.unpack("<I4 I4 I4", bytes, at)
    local contents = owner + (owner_bytes + 3) // 4 * 4
    notes[bytes:sub(owner, contents - 1):match("^[^\0]*")] = bytes:sub(contents, contents + size - 1)
    at = contents + (size + 3) // 4 * 4
  end
end

return function(object)
  local elf, sections = { functions = {}, notes = {} }, sections_of(object)
  for _, section in pairs(sections) do
    if section.type == SYMBOL_TABLE then add_functions(elf.functions, section.bytes, sections[section.link].bytes) end
    if section.type == NOTES then add_notes(elf.notes, section.bytes) end
  end
  return elf
end
