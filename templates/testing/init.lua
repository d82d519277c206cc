-- The parts that the operations' test templates are made of.
local testing = {}

local PLAIN = { f32 = true, f16 = true, bf16 = true }
-- Shorter rows have no room for outliers, and the error of one of them alone is too much a matter of chance.
local LEAST_INPUTS, LEAST_OUTPUTS = 128, 64

-- A C double that reads back as `value`, and no limit for nil.
local function number(value)
  if not value then return "INFINITY" end
  local short = tostring(value + 0.0)
  return tonumber(short) == value and short or ("%.17g"):format(value)
end

local function part(template, env)
  return (render("testing/" .. template .. ".c.in", env):gsub("\n$", ""))
end

function testing.router_rule(config)
  return part("router_rule", { config = config, number = number })
end

function testing.experts_rule(config)
  return part("experts_rule", { config = config, number = number })
end

-- The error bound of a layer's `y`, which is wider if any of its matrices is quantised.
function testing.layer_bound(config)
  for _, mlp in ipairs { config, config.shared } do
    for _, format in pairs(mlp.formats) do
      if not PLAIN[format] then return "2.5e-2" end
    end
  end
  return "1e-2"
end

-- The error bound of a product's `y`. With a `format`, it is a layer's.
function testing.gemm_bound(config)
  return config.format and testing.layer_bound { formats = { config.format } } or "1e-4"
end

function testing.layer_inputs(config)
  local intermediate = math.min(config.intermediate, (config.shared or config).intermediate)
  if config.hidden < LEAST_INPUTS or intermediate < LEAST_OUTPUTS then return {} end
  return { "WSR_OUTLIERS_IN_X", "WSR_OUTLIERS_IN_INTERMEDIATE" }
end

-- Eight bits have no range for these.
function testing.gemm_inputs(config)
  if not PLAIN[config.dtype] or config.k < LEAST_INPUTS or config.n < LEAST_OUTPUTS then return {} end
  return { "WSR_OUTLIERS_IN_X", "WSR_SMALL_VALUES" }
end

-- Puts about a quarter of the ids below the device's slice of the experts.
function testing.layer_scalars(config)
  return (".beta = -0.5F, .first_expert = %d"):format((config.experts + 3) // 4)
end

-- `test` has `kernel`, `target` and `variants`; `large`, the most tokens to try; `rules`, a list of fields of
-- wsr_test; and perhaps `scalars`, for the cases that are not plain, and `hard_inputs`. With those, each token is
-- held to the bound.
function testing.program(test)
  test.hard_inputs = test.hard_inputs or {}
  test.rules = table.concat(test.rules, "\n")
  return part("program", test)
end

return testing
