-- What each launch of a call has to do, from the kernel's tensors and the launch plan. Tokens choose their experts
-- evenly and at random. Nothing here knows an operation or a template by name.
local work = {}

local PLANES = { scale = true, zero = true, global = true, bias = true }
local ACTIVATION_BYTES = 2 -- of a value that a product reads

local function rule_value(rule, tokens, units)
  local value = (tokens * rule.per_token + rule.base) // math.max(rule.divisor, 1) * rule.times + rule.plus
  if units and rule.cap > 0 then value = math.min(value, rule.cap) end
  if units and rule.cap_per_unit > 0 then value = math.min(value, rule.cap_per_unit * units) end
  return value
end

local function blocks_of(step, tokens, units)
  local blocks = 1
  for _, rule in ipairs(step.grid) do blocks = blocks * rule_value(rule, tokens, units) end
  return blocks
end

local function bytes_of(tensor, tokens)
  local bytes = tensor.row_bytes
  for axis = 1, #tensor.shape - 1 do bytes = bytes * (tonumber(tensor.shape[axis]) or tokens) end
  return bytes
end

local function is_matrix(tensor)
  return #tensor.shape > 1 and tensor.shape[1] ~= "tokens" and not PLANES[tensor.name:match("%a+$")]
end

-- The mean count of tiles of `size` tokens that an expert needs, where each token chooses it by the chance `share`.
local function mean_tiles(tokens, share, size)
  if share >= 1 then return math.ceil(tokens / size) end
  local likeliest, odds, sum, all = math.floor(tokens * share), share / (1 - share), 0, 0
  for _, direction in ipairs { 1, -1 } do
    local n, weight = likeliest, 1
    while n >= 0 and n <= tokens and weight > 1e-7 do
      if direction == 1 or n < likeliest then sum, all = sum + weight * -(-n // size), all + weight end
      weight = weight * (direction == 1 and (tokens - n) / (n + 1) * odds or n / (tokens - n + 1) / odds)
      n = n + direction
    end
  end
  return sum / all
end

-- The tokens of a block's tile, and the tiles that the grid has room for. A grid counts tiles by dividing.
local function tile_of(step, variant, tokens, rows_per_token)
  for _, rule in ipairs(step.grid) do
    if rule.per_token > 0 then
      local divisor = math.max(rule.divisor, 1)
      local tile = math.max(divisor // math.max(rule.per_token // rows_per_token, 1), 1)
      return tile, (tokens * rule.per_token + rule.base) // divisor
    end
  end
  return variant.max_tokens or tokens, 1
end

-- Each scratch array's bytes, by its offset.
local function scratch_sizes(variant, tokens)
  local offsets, sizes = { rule_value(variant.scratch, tokens) }, {}
  for _, step in ipairs(variant.steps) do
    for _, rule in ipairs(step.scratch) do offsets[#offsets + 1] = rule_value(rule, tokens) end
  end
  table.sort(offsets)
  for i, offset in ipairs(offsets) do sizes[offset] = (offsets[i + 1] or offset) - offset end
  return sizes
end

-- A matrix belongs to the last launch that takes its row stride. An earlier one can only prefetch it, and one without
-- the stride only looks at its table of pointers.
local function owners_of(variant)
  local owners = {}
  for _, step in ipairs(variant.steps) do
    for _, name in ipairs(step.row_strides) do owners[name] = step end
  end
  return owners
end

local function add_matrix(launch, call, matrix, granule_share)
  local shape, tokens = matrix.shape, call.tokens
  local routed = #shape == 3
  local experts, slots = routed and shape[1] or 1, routed and call.slots or 1
  local rows, columns, bytes = shape[#shape - 1], shape[#shape], 0
  for _, tensor in ipairs(call.kernel.tensors) do
    local owner, plane = tensor.name:match("^(.*)_(%a+)$")
    if tensor == matrix or owner == matrix.name and PLANES[plane] then bytes = bytes + bytes_of(tensor) / experts end
  end
  local function tiles_of(size)
    local key = experts * 2 ^ 26 + size
    call.tiles[key] = call.tiles[key] or experts * mean_tiles(tokens, slots / experts, size)
    return call.tiles[key]
  end

  local tile, room = tile_of(launch.step, call.variant, tokens, slots)
  local granule = math.max(math.floor(tile * granule_share + 0.5), 1)
  local tiles, multiplied = tiles_of(tile), granule * tiles_of(granule)
  launch.tile = tile
  launch.needed_products = launch.needed_products + tokens * slots * rows * columns
  launch.tile_products = launch.tile_products + tiles * tile * rows * columns
  launch.issued_products = launch.issued_products + multiplied * rows * columns
  launch.weight_bytes = launch.weight_bytes + bytes * tiles_of(tokens)
  launch.cache_bytes = launch.cache_bytes + bytes * tiles
  if routed and tile > 1 then launch.busy_share = math.min(tiles / room, 1) end
  launch.input_bytes = math.max(launch.input_bytes, tokens * slots * columns * ACTIVATION_BYTES)
  launch.tiles = tiles
end

-- Gives a record for each launch. `granule_share(step)` is the least part of a tile that a step multiplies.
--
-- blocks, block_tasks  the blocks that have work, and how many tasks each takes where the grid is capped
-- tile                 the tokens of a block's tile
-- needed_products      the multiply-adds that the result needs; tile_products: with every tile filled up;
--                      issued_products: with empty parts of tiles passed over
-- weight_bytes, activation_bytes   what it reads or writes at least once; cache_bytes: with every rereading
function work.launches(kernel, variant, tokens, units, granule_share)
  local by_name, owners, scratch = {}, owners_of(variant), scratch_sizes(variant, tokens)
  for _, tensor in ipairs(kernel.tensors) do by_name[tensor.name] = tensor end
  local slots = by_name.ids and by_name.ids.shape[2] or 1
  local call = { kernel = kernel, variant = variant, tokens = tokens, slots = slots, tiles = {} }

  local launches = {}
  for _, step in ipairs(variant.steps) do
    local launch = {
      step = step, busy_share = 1, needed_products = 0, tile_products = 0, issued_products = 0, weight_bytes = 0,
      activation_bytes = 0, cache_bytes = 0, input_bytes = 0,
    }
    for _, name in ipairs(step.tensors) do
      local tensor = by_name[name]
      if tensor.shape[1] == "tokens" then
        launch.activation_bytes = launch.activation_bytes + bytes_of(tensor, tokens)
      end
    end
    for _, name in ipairs(step.row_strides) do
      local tensor = by_name[name]
      if is_matrix(tensor) and owners[name] == step then add_matrix(launch, call, tensor, granule_share(step)) end
    end
    for _, rule in ipairs(step.scratch) do
      launch.activation_bytes = launch.activation_bytes + scratch[rule_value(rule, tokens)]
    end
    local tasks = blocks_of(step, tokens) * launch.busy_share
    launch.blocks = math.min(tasks, blocks_of(step, tokens, units))
    if launch.blocks > 0 then
      launch.block_tasks = tasks / launch.blocks
      -- Each block of a tile reads the tile's tokens.
      local rereads = launch.tiles and math.max(tasks / launch.tiles, 1) or 0
      launch.cache_bytes = launch.cache_bytes + launch.activation_bytes + launch.input_bytes * rereads
      launches[#launches + 1] = launch
    end
  end
  return launches
end

-- The symbols of the launches that multiply by a matrix.
function work.multipliers(kernel, build)
  local symbols = {}
  for _, variant in ipairs(build.variants) do
    local owners = owners_of(variant)
    for _, tensor in ipairs(kernel.tensors) do
      if is_matrix(tensor) and owners[tensor.name] then symbols[owners[tensor.name].symbol] = true end
    end
  end
  return symbols
end

-- The bytes of the call's inputs and outputs that have a row for each token.
function work.token_bytes(kernel, tokens)
  local bytes = 0
  for _, tensor in ipairs(kernel.tensors) do
    if tensor.shape[1] == "tokens" then bytes = bytes + bytes_of(tensor, tokens) end
  end
  return bytes
end

return work
