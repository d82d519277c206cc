-- The router's launches, for the `router` operation and inside `moe`.
local Program = require "kernel.program"
local sizes = require "kernel.sizes"

local MAX_PER_LANE = 128 -- logits that fit a lane's registers

local Router = {}
Router.__index = Router

local function row_lds(router, capacity)
  if router.select == "given" then return 0 end
  local groups = router.groups and 4 * router.experts + 5 * router.groups.count or 0
  return sizes.round_up(8 * (capacity + router.k) + groups, 16)
end

-- Adds the device functions for the config `router` to the program. `logits` is where they come from.
function Router.new(program, router, logits)
  local given, strata = router.select == "given", router.numerics == "strata"
  local by_logit = not (router.select_bias or strata)
  local capacity = sizes.clamp(4 * router.k, 16, 128)
  local self = setmetatable({ program = program, config = router, logits = logits }, Router)
  self.few_tokens = 8 * program.target.units -- a multiprocessor overlaps that many lone rows
  self.row_lds = row_lds(router, capacity)
  self.env = {
    router = router, strata = strata, by_logit = by_logit, capacity = capacity, row_lds = self.row_lds,
    serial = strata and (program:choice { name = "strata", keys = { serial = true } } or {}).serial == 1,
    -- Plain top-k with renormalising needs the chosen experts' numerators alone.
    whole_row = router.score == "softmax"
      and (given or not by_logit or router.groups ~= nil or router.renormalize.mode ~= "sum"),
  }
  program.uses.f64 = strata
  local parts = given and { "scores", "row", "weights" } or { "scores", "row", "keys", "select", "weights" }
  if router.groups and not given then table.insert(parts, 4, "groups") end
  for _, part in ipairs(parts) do program:include(("router/%s.hip.in"):format(part), self.env) end
  return self
end

-- The fewest lanes that leave the threshold tight and the registers free.
local function default_tile(self)
  local router, target = self.config, self.program.target
  local lanes = sizes.power_above(math.max(2 * router.k, sizes.ceil_div(router.experts, 16), 4))
  local rows = target.wave // math.min(lanes, target.wave)
  local waves = sizes.power_below(target.lds_bytes // 2 // math.max(1, rows * self.row_lds))
  return { rows_per_wave = rows, waves = math.min(waves, 128 // target.wave), resident = 64 }
end

local function check_tile(self, tile)
  local target, experts = self.program.target, self.config.experts
  local rows, threads = tile.rows_per_wave, tile.waves * target.wave
  local function refuse(message, ...)
    self.program.kernel.fail("tile", ("tile does not fit %s: " .. message):format(target.name, ...))
  end
  if not sizes.is_power_of_two(rows) or rows > target.wave then
    refuse("rows_per_wave = %d must be a power of two, up to the wave's %d lanes", rows, target.wave)
  elseif threads > sizes.MAX_THREADS then
    refuse("waves = %d makes %d threads, above the limit of %d", tile.waves, threads, sizes.MAX_THREADS)
  end
  -- A larger block leaves each lane fewer registers.
  local per_lane, limit = sizes.ceil_div(experts * rows, target.wave), MAX_PER_LANE * 256 // math.max(threads, 256)
  if per_lane > limit then
    refuse("a lane would hold %d logits, above the register limit of %d", per_lane, limit)
  elseif rows * tile.waves * self.row_lds > target.lds_bytes then
    refuse("it needs %d bytes of LDS, above the limit of %d", rows * tile.waves * self.row_lds, target.lds_bytes)
  end
end

local function step(self, name, tile, looped)
  local program, router = self.program, self.config
  local rows = tile.rows_per_wave * tile.waves
  local grid = sizes.tiles(rows)
  grid.cap_per_unit = looped and tile.resident or nil
  return program:step {
    name = name, template = "router/kernel.hip.in", grid = { grid },
    env = { router = router, lanes = program.target.wave // tile.rows_per_wave, looped = looped },
    block = tile.waves * program.target.wave, lds = rows * self.row_lds,
    parameters = {
      program:tensor("logits", self.logits), program:tensor("bias"),
      program:tensor("ids", nil, router.select ~= "given"), program:tensor("weights", nil, true),
      Program.tokens, looped and Program.value("blocks", grid) or {},
    },
  }
end

-- A wave for each row: the shortest chain of instructions.
function Router:few_step() return step(self, "route_few", { rows_per_wave = 1, waves = 1 }) end

-- Also returns the rows of a wave and of a block.
function Router:batch_step()
  local choice = self.program:choice { name = "batch", keys = { rows_per_wave = true, waves = true, resident = true } }
  local tile = sizes.merged(default_tile(self), choice, self.config.tile)
  check_tile(self, tile)
  return step(self, "route_batch", tile, true), { tile.rows_per_wave, tile.rows_per_wave * tile.waves }
end

return Router
