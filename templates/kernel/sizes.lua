-- Integer arithmetic for tiles and grids, and the bytes of each element type.
local sizes = {
  bytes = { f32 = 4, f16 = 2, bf16 = 2, fp8 = 1, fp8_fnuz = 1, i8 = 1, i32 = 4, i64 = 8 },
  MAX_THREADS = 1024, MAX_GRID_Y = 65535,
}

function sizes.ceil_div(a, b) return (a + b - 1) // b end

function sizes.round_up(a, b) return sizes.ceil_div(a, b) * b end

function sizes.clamp(value, low, high) return math.max(low, math.min(value, high)) end

function sizes.is_power_of_two(n) return n >= 1 and n & (n - 1) == 0 end

function sizes.power_above(n)
  local power = 1
  while power < n do power = 2 * power end
  return power
end

function sizes.power_below(n) return math.max(1, sizes.power_above(n + 1) // 2) end

-- The grid rule for `times` blocks per tile of tokens.
function sizes.tiles(tile, times) return { per_token = 1, base = tile - 1, divisor = tile, times = times or 1 } end

-- The f32 nearest to `value`, as C text.
function sizes.float(value) return ("%af"):format((string.unpack("f", string.pack("f", value)))) end

-- One table with the keys of all the given ones, the last winning. Nil counts as empty.
function sizes.merged(...)
  local all = {}
  for i = 1, select("#", ...) do
    for key, value in pairs(select(i, ...) or {}) do all[key] = value end
  end
  return all
end

-- Every table that takes one of the listed values for each key, in a fixed order.
function sizes.product(options)
  local keys, all = {}, { {} }
  for key in pairs(options) do keys[#keys + 1] = key end
  table.sort(keys)
  for _, key in ipairs(keys) do
    local longer = {}
    for _, partial in ipairs(all) do
      for _, value in ipairs(options[key]) do longer[#longer + 1] = sizes.merged(partial, { [key] = value }) end
    end
    all = longer
  end
  return all
end

return sizes
