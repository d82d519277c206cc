local fields = require "core.fields"
local experts = require "experts.fields"
local router = require "router.fields"

local MAX_LAYERS = 1 << 16

local schema = fields.merge(experts.fields, {
  router = fields.record(fields.merge(router.fields, {
    logit_bias = fields.flag(),
    hidden = fields.optional(experts.fields.hidden),
  })),
  formats = fields.record(fields.merge(experts.format_fields, { router = fields.choice { "f32", "f16", "bf16" } }), {}),
  layers = fields.optional(fields.list(fields.integer(0, MAX_LAYERS - 1), MAX_LAYERS)),
})

for _, name in ipairs { "experts", "k" } do
  schema[name] = fields.optional(function(_, path, fail)
    fail(path, "the field %s belongs in router = { ... }", path)
  end)
end

local function check(config, fail, warn)
  router.check(config.router, function(field, message, ...) fail("router." .. field, "router: " .. message, ...) end)
  if config.router.logits_dtype ~= "f32" then
    fail("router.logits_dtype", 'router.logits_dtype must be "f32": the layer computes its own logits')
  end
  config.experts, config.k = config.router.experts, config.router.k
  experts.check(config, fail, warn)
end

return { fields = schema, check = check }
