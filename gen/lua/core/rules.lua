-- Rules: the functions of the token count that a launch plan is made of.
local rules = {}

local defaults = { per_token = 0, base = 0, divisor = 1, times = 1, plus = 0, cap = 0, cap_per_unit = 0 }

-- A number or a partial rule, with every field filled in.
function rules.complete(rule)
  if type(rule) ~= "table" then rule = { plus = assert(rule, "a rule is missing") } end
  for key in pairs(rule) do assert(defaults[key], "a rule has no field " .. key) end
  local result = {}
  for key, default in pairs(defaults) do
    result[key] = math.tointeger(rule[key] or default)
    if not result[key] or result[key] < 0 then error(("a rule's %s cannot be %s"):format(key, rule[key])) end
  end
  assert(result.divisor > 0, "a rule's divisor cannot be 0")
  return result
end

local function uncapped_text(rule)
  if rule.per_token == 0 then return tostring(rule.base // rule.divisor * rule.times + rule.plus) end
  local text = rule.per_token == 1 and "tokens" or "tokens * " .. rule.per_token
  if rule.base > 0 then
    text = (rule.divisor * rule.times > 1 and "(%s + %d)" or "%s + %d"):format(text, rule.base)
  end
  if rule.divisor > 1 then text = text .. " / " .. rule.divisor end
  if rule.times ~= 1 then text = text .. " * " .. rule.times end
  return rule.plus > 0 and text .. " + " .. rule.plus or text
end

-- The rule as a C expression.
function rules.text(rule)
  rule = rules.complete(rule)
  local text = uncapped_text(rule)
  if rule.cap > 0 then text = ("min(%s, %d)"):format(text, rule.cap) end
  if rule.cap_per_unit > 0 then text = ("min(%s, %d * multiprocessors)"):format(text, rule.cap_per_unit) end
  return text
end

return rules
