-- What the formats with 4-bit codes and planes of scales share.
local planar = {}

-- The sizes, planes and loads of such a format for rows of `length` values. Its block is one piece, the longest that
-- divides a row. Each of `planes` is { name, type, bytes of an entry }, with an entry for every `group` values.
--
-- Also returns, by plane, C text for the word whose low bits are the entry of run `r`.
function planar.layout(name, length, group, planes)
  local piece = length % 64 == 0 and 64 or length % 32 == 0 and 32 or 16
  local format = {
    values = piece, bytes = piece // 2, align = math.min(piece // 2, 16), piece = piece, multiple = group, planes = {},
    id = ("%s_%d"):format(name, piece), loads = { { "q", piece // 2, "0" } },
  }
  local entries, entry_of = math.max(piece // group, 1), {}
  for index, plane in ipairs(planes) do
    local own, type, bytes = table.unpack(plane)
    local size, loaded = entries * bytes, own .. "s"
    local function load(field, count, offset)
      table.insert(format.loads, { field, count, offset, plane = own, align = bytes })
    end
    format.planes[index] = { name = own, type = type, rows = 1, columns = group }
    if entries == 1 then
      load(loaded, bytes, ("piece / %d * %d"):format(math.max(group // piece, 1), bytes))
      entry_of[own] = loaded .. ".w[0]"
    elseif size == 2 then -- which not every chip can load at once from an odd address
      load("first_" .. own, 1, "2 * piece")
      load("second_" .. own, 1, "2 * piece + 1")
      entry_of[own] = ("(r < %d ? first_%s : second_%s).w[0]"):format(group // 16, own, own)
    else
      load(loaded, size, size .. " * piece")
      entry_of[own] = ("%s.w[0] >> r / %d * %d"):format(loaded, group // 16, 8 * bytes)
    end
  end
  return format, entry_of
end

return planar
