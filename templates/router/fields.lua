local fields = require "core.fields"

local MAX_EXPERTS, MAX_K = 4096, 64
local STRATA_FLOOR = 2 ^ -14
local float_types = { "f32", "f16", "bf16" }

local guard = fields.optional(fields.number(0, fields.LARGEST_F32))
local guarded_sum = fields.record { epsilon = guard, floor = guard }

local function renormalize(value, path, fail)
  if not value then return { mode = "none" } end
  if value == true then return { mode = "sum" } end
  local usage = "%s must be true, false, { epsilon = x } or { floor = x }"
  if type(value) ~= "table" then fail(path, usage, path) end
  local given = guarded_sum(value, path, fail)
  if (given.epsilon == nil) == (given.floor == nil) then fail(path, usage, path) end
  return { mode = given.epsilon and "epsilon" or "floor", value = given.epsilon or given.floor }
end

local schema = {
  experts = fields.integer(1, MAX_EXPERTS),
  k = fields.integer(1, MAX_K),
  score = fields.choice { "softmax", "sigmoid", "sqrt_softplus" },
  select_bias = fields.flag(),
  groups = fields.optional(fields.record {
    count = fields.integer(1, MAX_EXPERTS),
    keep = fields.integer(1, MAX_EXPERTS),
    score = fields.choice { "top2", "max" },
  }),
  renormalize = renormalize,
  scale = fields.number(-fields.LARGEST_F32, fields.LARGEST_F32, 1),
  select = fields.choice { "top_k", "given" },
  logits_dtype = fields.choice(float_types),
  weights_dtype = fields.choice(float_types),
  ids_dtype = fields.choice { "i32", "i64" },
  numerics = fields.choice { "f32", "strata" },
  tile = fields.tile { "rows_per_wave", "waves" },
}

local function check_groups(config, fail)
  local count, keep = config.groups.count, config.groups.keep
  if config.experts % count ~= 0 then
    fail("groups.count", "groups.count = %d does not divide experts = %d", count, config.experts)
  end
  if keep > count then fail("groups.keep", "groups.keep = %d is above groups.count = %d", keep, count) end
  local kept = config.experts // count * keep
  if config.k > kept then fail("k", "k = %d is above the %d experts that the kept groups hold", config.k, kept) end
end

local function check_strata(config, fail)
  local function need(field, holds, what)
    if not holds then fail(field, 'numerics = "strata" needs %s', what) end
  end
  need("score", config.score == "softmax", 'score = "softmax"')
  need("select_bias", not config.select_bias, "select_bias = false")
  need("groups", not config.groups, "a router with no groups")
  need("scale", config.scale == 1, "scale = 1")
  need("select", config.select == "top_k", 'select = "top_k"')
  local sum = config.renormalize
  need(sum.mode == "none" and "numerics" or "renormalize", sum.mode == "floor" and sum.value == STRATA_FLOOR,
    "renormalize = { floor = 2^-14 }")
end

local function check(config, fail)
  if config.k > config.experts then fail("k", "k = %d is above experts = %d", config.k, config.experts) end
  if config.groups then check_groups(config, fail) end
  if config.numerics == "strata" then check_strata(config, fail) end
end

return { fields = schema, check = check }
