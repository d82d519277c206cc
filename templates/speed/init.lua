-- The speed model of `wavesmith inspect --card`. docs/model.md describes its method and its error.
local cards = require "targets.cards"
local errors = require "core.errors"
local flow = require "speed.flow"
local follow = require "speed.loops"
local print_model = require "speed.text"
local targets = require "targets"
local time_launch = require "speed.time"
local work = require "speed.work"

local VENDORS = { amd = require "speed.amd", nvidia = require "speed.nvidia" }
local MOST_COUNTS, MOST_TOKENS = 8192, 1 << 24
local USUAL_TOKENS = { 1, 8, 64, 512, 4096 }

local function find_card(name)
  local names = {}
  for i, card in ipairs(cards) do
    if card.name == name:lower() or card.chip == name then return card end
    names[i] = card.name
  end
  errors.refuse("unknown card %s%s", errors.show(name), errors.choices(name, names))
end

-- "1,8,16-64"
local function parse_counts(text)
  local counts = {}
  for part in (text .. ","):gmatch("(.-),") do
    local first, last = part:match("^(%d+)%-(%d+)$")
    first, last = tonumber(first or part:match("^%d+$") or 0), tonumber(last or part:match("^%d+$") or 0)
    if first < 1 or last < first or last > MOST_TOKENS then
      errors.refuse("--tokens takes counts or ranges from 1 to %d, not %s", MOST_TOKENS, errors.show(part))
    end
    if #counts + last - first >= MOST_COUNTS then errors.refuse("--tokens takes at most %d counts", MOST_COUNTS) end
    for tokens = first, last do counts[#counts + 1] = tokens end
  end
  return counts
end

local function variant_for(build, tokens)
  for _, variant in ipairs(build.variants) do
    if tokens >= variant.min_tokens and tokens <= (variant.max_tokens or tokens) then return variant end
  end
end

-- The usual counts, and the first of each variant that those pass over.
local function default_counts(build)
  local counts, shown = {}, {}
  local function add(tokens)
    local variant = variant_for(build, tokens)
    if variant then counts[#counts + 1], shown[variant] = tokens, true end
  end
  for _, tokens in ipairs(USUAL_TOKENS) do add(tokens) end
  for _, variant in ipairs(build.variants) do
    if not shown[variant_for(build, variant.min_tokens)] then add(math.tointeger(variant.min_tokens)) end
  end
  table.sort(counts)
  return counts
end

local function machine_of(card)
  local target = targets.by_name[card.chip]
  local vendor = VENDORS[target.vendor]
  local family = vendor.families[target.family]
  local machine = { card = card, vendor = vendor, family = family, wave = target.wave }
  function machine.issue_cycles(counts) return vendor.issue_cycles(counts, family) end
  function machine.lds_cycles(counts)
    return (counts.lds_read + 2 * counts.lds_written) * target.wave / family.lds_bytes
  end
  function machine.cycles(counts) return math.max(machine.issue_cycles(counts), machine.lds_cycles(counts), 1) end
  return machine
end

-- The build's entries by symbol, each with its analysed `code`.
local function entries_of(kernel, build, listing, machine)
  local vendor, entries = machine.vendor, {}
  local functions, multiplies = vendor.read(listing), work.multipliers(kernel, build)
  local function price(instruction) return vendor.counts(instruction, machine.family, machine.wave) end
  for _, entry in ipairs(build.entries) do
    local code = functions[entry.symbol]
    if not code or #code == 0 then errors.refuse("the disassembler lists no code for %s", entry.symbol) end
    entry.code, entries[entry.symbol] = follow(flow(code, price, vendor.counter), multiplies[entry.symbol]), entry
  end
  return entries
end

local function describe_loop(entry, passes, machine)
  local counts = entry.code.every
  return {
    is_loop = entry.code.is_loop, matrix = counts.matrix, vector = counts.vector, loads = counts.loads,
    barriers = counts.barriers, loaded_bytes = counts.loaded, lds_read_bytes = counts.lds_read,
    lds_written_bytes = counts.lds_written, issue_cycles = machine.issue_cycles(counts),
    lds_cycles = machine.lds_cycles(counts), passes = passes,
    rate = counts[entry.code.unit] / passes / machine.cycles(counts),
  }
end

local function model_call(kernel, variant, tokens, entries, machine)
  local function granule_share(step)
    local code = entries[step.symbol].code
    return code.full[code.unit] > 0 and code.least[code.unit] / code.full[code.unit] or 1
  end
  local card, call = machine.card, { tokens = tokens, variant = variant.name, us = 0, launches = {} }
  local bytes, products, longest = work.token_bytes(kernel, tokens), 0, nil
  for i, launch in ipairs(work.launches(kernel, variant, tokens, card.units, granule_share)) do
    local entry = entries[launch.step.symbol]
    local result, passes = time_launch(launch, entry, machine)
    result.symbol, result.tile_tokens, result.multiply_adds = entry.symbol, launch.tile, launch.needed_products
    result.blocks, result.waves, result.spills = launch.blocks, entry.occupancy, entry.spills
    result.loop = describe_loop(entry, passes, machine)
    call.launches[i], call.us = result, call.us + result.us
    bytes, products = bytes + launch.weight_bytes, products + launch.needed_products
    if not longest or result.us > longest.us then longest = result end
  end
  local moving = bytes / (card.gbps * 1e3)
  local multiplying = products / (machine.family.peak * card.simds * card.ghz * 1e3)
  call.limit, call.limit_us = moving > multiplying and "memory" or "arithmetic", math.max(moving, multiplying)
  call.share, call.bound = call.limit_us / call.us, longest.bound
  return call
end

local function model_kernel(kernel, build, counts, listing, machine)
  local entries, calls = entries_of(kernel, build, listing, machine), {}
  for i, tokens in ipairs(counts or default_counts(build)) do
    local serving = variant_for(build, tokens) or errors.refuse("no variant of %s takes %d tokens", kernel.name, tokens)
    calls[i] = model_call(kernel, serving, tokens, entries, machine)
    calls[i].variants_us = {}
    for _, variant in ipairs(build.variants) do
      if variant_for(build, variant.min_tokens) == variant then
        calls[i].variants_us[variant.name] = model_call(kernel, variant, tokens, entries, machine).us
      end
    end
  end
  return { name = kernel.name, calls = calls }
end

-- `bundle` is what `inspect --json` prints. `disassemble(kernel, build, program, option)` takes numbers from 1, and
-- `deliver` takes the model as a table. Returns the text for people.
return function(bundle, card_name, tokens, disassemble, deliver)
  local card, counts = find_card(card_name), tokens and parse_counts(tokens)
  local machine, model = machine_of(card), { card = card, kernels = {} }
  for k, kernel in ipairs(bundle.kernels) do
    for b, build in ipairs(kernel.builds) do
      if build.target == card.chip and build.object_bytes > 0 then
        local listing = disassemble(k, b, table.unpack(machine.vendor.disassembler))
        model.kernels[#model.kernels + 1] = model_kernel(kernel, build, counts, listing, machine)
      end
    end
  end
  if #model.kernels == 0 then
    errors.refuse("%s needs a code object for %s: build the spec with --target %s", card.name, card.chip, card.chip)
  end
  deliver(model)
  return print_model(model)
end
