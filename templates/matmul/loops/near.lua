-- What a block of the dots loop copies to LDS before it starts. A copy is { name, source, bytes }. It may have an
-- `align` under 16, and the pointer that it `replaces`.
local sizes = require "kernel.sizes"

local near = {}

-- The look-up tables of these operands' formats.
function near.tables(operands)
  local copies, seen = {}, {}
  for _, operand in ipairs(operands) do
    local name, words = operand.format.name .. "_table", operand.format.table
    if words and not seen[name] then
      copies[#copies + 1], seen[name] = { name = name, source = "ws_" .. name, bytes = 4 * #words }, true
    end
  end
  return copies
end

-- The LDS that a list of { bytes } takes.
function near.bytes(list)
  local bytes = 0
  for _, item in ipairs(list) do bytes = bytes + sizes.round_up(item.bytes, 16) end
  return bytes
end

-- C text: the `members` of the block's LDS, and the lines that `fetch` and then `store` the copies.
function near.texts(copies, block)
  local members, fetch, store = {}, {}, {}
  for i, copy in ipairs(copies) do
    local name = copy.name
    members[i] = ("alignas(16) unsigned %s[%d];"):format(name, near.bytes { copy } // 4)
    fetch[i] = ("const ws_near_copy<%d, %d, %d> %s(%s);"):format(copy.bytes, copy.align or 16, block, name, copy.source)
    store[i] = ("%s.store(lds.%s);"):format(name, name)
      .. (copy.replaces and ("\n%s = (const char *)lds.%s;"):format(copy.replaces, name) or "")
  end
  return { members = table.concat(members, "\n"), fetch = table.concat(fetch, "\n"), store = table.concat(store, "\n") }
end

return near
