local fields = require "core.fields"
local format_options = require "formats.fields"
local formats = require "formats"

local matrices = { "gate", "up", "down" }
local clamped = { swiglu_clamp = true, swiglu_late_clamp = true, swiglu_oai = true }
local default_limits = { swiglu_oai = 7.0 }

local width = fields.integer(1, 1 << 20)
local limit = fields.optional(fields.number(0, fields.LARGEST_F32))
local format = fields.optional(fields.choice(formats.names))
local format_fields = { gate = format, up = format, down = format }

local schema = fields.merge(format_options.fields, {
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
  addressing = fields.choice { "stride", "table" },
  global_scales = fields.flag(),
  batch_invariant = fields.flag(),
})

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

-- Fills in the formats that are left out, and lists the matrices for format_options.check.
local function choose_formats(config, mlp, prefix, defaults, warn)
  local gateless = config.activation == "relu2"
  if gateless and mlp.formats.gate then
    warn(prefix .. "formats.gate", 'warning: %sformats.gate is ignored, since "relu2" takes no gate', prefix)
    mlp.formats.gate = nil
  end
  local list = {}
  for index, matrix in ipairs { table.unpack(matrices, gateless and 2 or 1) } do
    local size_field, size = "hidden", config.hidden
    if matrix == "down" then size_field, size = prefix .. "intermediate", mlp.intermediate end
    list[index] = {
      format = mlp.formats[matrix] or defaults[matrix] or formats.names[1], field = prefix .. "formats." .. matrix,
      given = mlp.formats[matrix] ~= nil, size = size, size_field = size_field,
    }
    mlp.formats[matrix] = list[index].format
  end
  return list
end

local function check(config, fail, warn)
  check_limit(config, config, "", default_limits[config.activation], fail)
  local list = choose_formats(config, config, "", {}, warn)
  if config.shared then
    check_limit(config, config.shared, "shared.", config.limit, fail)
    for _, matrix in ipairs(choose_formats(config, config.shared, "shared.", config.formats, warn)) do
      list[#list + 1] = matrix
    end
  end
  format_options.check(config, list, fail)
end

return { fields = schema, check = check, format_fields = format_fields }
