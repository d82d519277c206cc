-- The parts that the operations' test templates are made of.
local testing = {}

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
  local plain = { f32 = true, f16 = true, bf16 = true }
  for _, mlp in ipairs { config, config.shared } do
    for _, format in pairs(mlp.formats) do
      if not plain[format] then return "2.5e-2" end
    end
  end
  return "1e-2"
end

-- Puts about a quarter of the ids below the device's slice of the experts.
function testing.layer_scalars(config)
  return (".beta = -0.5F, .first_expert = %d"):format((config.experts + 3) // 4)
end

-- `test` has `kernel`, `target` and `variants`; `large`, the most tokens to try; `rules`, a list of fields of
-- wsr_test; and perhaps `scalars`, for the cases that are not plain.
function testing.program(test)
  test.rules = table.concat(test.rules, "\n")
  return part("program", test)
end

return testing
