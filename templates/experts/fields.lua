local fields = require "core.fields"
local formats = require "formats"

local matrices = { "gate", "up", "down" }
local clamped = { swiglu_clamp = true, swiglu_late_clamp = true, swiglu_oai = true }
local default_limits = { swiglu_oai = 7.0 }

local width = fields.integer(1, 1 << 20)
local limit = fields.optional(fields.number(0, fields.LARGEST_F32))
local format = fields.optional(fields.choice(formats.names))
local format_fields = { gate = format, up = format, down = format }

local schema = {
  experts = fields.integer(1, 8192), -- prefill counts each expert's tokens in LDS
  k = fields.integer(1, 1024),
  hidden = width,
  intermediate = width,
  tile = fields.tile { "m", "n", "k" },
  formats = fields.record(format_fields, {}),
  activation = fields.choice {
    "swiglu", "geglu", "relu2", "swiglu_clamp", "swiglu_late_clamp", "swiglu_oai", "situ",
  },
  limit = limit,
  biases = fields.flag(),
  expert_scale = fields.flag(),
  apply_weights = fields.choice { "output", "input" },
  shared = fields.optional(fields.record {
    intermediate = width, formats = fields.record(format_fields, {}), gated = fields.flag(), limit = limit,
  }),
  dtype = fields.choice { "f32", "f16", "bf16" },
}

-- `mlp` is the layer or its shared MLP, whose fields start with `prefix`.
local function check_limit(config, mlp, prefix, default, fail)
  local field, activation = prefix .. "limit", config.activation
  if mlp.limit and not clamped[activation] then
    fail(field, '%s is for swiglu_clamp, swiglu_late_clamp and swiglu_oai, not activation = "%s"', field, activation)
  end
  if mlp.limit == 0 then fail(field, "%s must be above 0", field) end
  mlp.limit = mlp.limit or default
  if clamped[activation] and not mlp.limit then fail("activation", 'activation = "%s" needs a limit', activation) end
end

local function check_formats(config, mlp, prefix, defaults, fail, warn)
  local gateless = config.activation == "relu2"
  if gateless and mlp.formats.gate then
    warn(prefix .. "formats.gate", 'warning: %sformats.gate is ignored, since "relu2" takes no gate', prefix)
    mlp.formats.gate = nil
  end
  for _, matrix in ipairs { table.unpack(matrices, gateless and 2 or 1) } do
    local name, field = mlp.formats[matrix] or defaults[matrix] or formats.names[1], prefix .. "formats." .. matrix
    local size_field, size = "hidden", config.hidden
    if matrix == "down" then size_field, size = prefix .. "intermediate", mlp.intermediate end
    local block = formats.by_name[name].values
    if size % block ~= 0 then
      fail(mlp.formats[matrix] and field or size_field,
        '%s = "%s" has blocks of %d values, which do not divide %s = %d',
        field, name, block, size_field, size)
    end
    mlp.formats[matrix] = name
  end
end

local function check(config, fail, warn)
  check_limit(config, config, "", default_limits[config.activation], fail)
  check_formats(config, config, "", {}, fail, warn)
  if config.shared then
    check_limit(config, config.shared, "shared.", config.limit, fail)
    check_formats(config, config.shared, "shared.", config.formats, fail, warn)
  end
end

return { fields = schema, check = check, format_fields = format_fields }
