-- The cases of a generated test, from the plan's variants: the ends of each token range and the edges of each
-- token tile, with every tensor aligned and with as little alignment as still reaches the variant. Each variant
-- also meets each kind of hard input once.
local HARD_TOKENS = 4 -- one for each kind of row in a hard input
local LAYOUT_ORDER = { WSR_PACKED = 1, WSR_ALIGNED = 2, WSR_ODD = 3 }

local function holds(variant, tokens)
  return tokens >= (variant.min_tokens or 1) and tokens <= (variant.max_tokens or math.maxinteger)
end

-- `large` stands in for an upper end that is absent or too far off. It fills a bounded grid many times.
local function token_counts(variant, large)
  local first = math.max(variant.min_tokens or 1, 1)
  local last = variant.max_tokens or math.maxinteger
  local wanted = { first, first + 1, last <= 2 * large and last or large }
  for _, edge in ipairs(variant.edges or {}) do
    local at = (first + edge - 1) // edge * edge
    table.move({ at - 1, at, at + 1 }, 1, 3, #wanted + 1, wanted)
  end
  table.sort(wanted)
  local counts = {}
  for _, tokens in ipairs(wanted) do
    if holds(variant, tokens) and tokens > 0 and tokens <= 16 * large and tokens ~= counts[#counts] then
      counts[#counts + 1] = tokens
    end
  end
  return counts
end

-- The tensors of one of a variant's conditions, each between spaces, or nil.
local function spaced(condition)
  local names = {}
  for name in pairs(condition or {}) do names[#names + 1] = name end
  table.sort(names)
  return #names > 0 and " " .. table.concat(names, " ") .. " " or nil
end

-- The variant that a launch takes when only the conditions of the variant `met` hold, or all of them for nil.
local function taken(variants, tokens, met)
  for _, variant in ipairs(variants) do
    local fits = holds(variant, tokens)
    for _, kind in ipairs(met and { "align", "ends" } or {}) do
      for name in pairs(variant[kind] or {}) do fits = fits and (met[kind] or {})[name] ~= nil end
    end
    if fits then return variant end
  end
end

-- The layouts in which a launch of that many tokens takes the variant.
local function layouts_for(variants, variant, tokens)
  local layouts = {}
  if taken(variants, tokens) == variant then layouts[1] = "WSR_ALIGNED" end
  if taken(variants, tokens, variant) == variant then layouts[#layouts + 1] = "WSR_ODD" end
  return layouts
end

local function new_case(variant, tokens, layout, plain)
  return {
    variant = variant.name, tokens = tokens, layout = layout, plain = plain,
    aligned = layout == "WSR_ODD" and spaced(variant.align) or nil,
    ends = layout ~= "WSR_PACKED" and spaced(variant.ends) or nil,
  }
end

local function ordinary_cases(variants, variant, large)
  local cases = {}
  for index, tokens in ipairs(token_counts(variant, large)) do
    local layouts = layouts_for(variants, variant, tokens)
    if index == 2 and layouts[1] == "WSR_ALIGNED" then layouts[#layouts + 1] = "WSR_PACKED" end
    for _, layout in ipairs(layouts) do
      -- Each layout meets both kinds of scalars, and so does each token count.
      cases[#cases + 1] = new_case(variant, tokens, layout, (index + LAYOUT_ORDER[layout]) % 2 == 1)
    end
  end
  return cases
end

-- A case of few tokens. It asks for the variant by name where no launch of a size that can be tested takes it.
local function small_case(variants, variant, large)
  local tokens = math.min(math.max(HARD_TOKENS, variant.min_tokens or 1), variant.max_tokens or math.maxinteger)
  local layout = tokens <= 16 * large and layouts_for(variants, variant, tokens)[1]
  local case = new_case(variant, layout and tokens or math.min(tokens, large), layout or "WSR_ODD", true)
  case.by_name = not layout
  return case
end

-- Cases with one kind of input and one layout run together, because a change of either uploads the weights again.
local function sort_by_weights(cases)
  for index, case in ipairs(cases) do
    case.key = ("%s %d%s %06d"):format(case.inputs or "", LAYOUT_ORDER[case.layout], case.aligned or "", index)
  end
  table.sort(cases, function(a, b) return a.key < b.key end)
end

-- Gives the cases, and the alignment that serves every variant. In a `plain` case the scalars are 0.
-- `hard_inputs` lists values of wsr_inputs.
return function(variants, large, hard_inputs)
  local cases, alignment = { { variant = "empty", tokens = 0, layout = "WSR_PACKED", plain = true } }, 16
  for _, variant in ipairs(variants) do
    local own = ordinary_cases(variants, variant, large)
    if #own == 0 then own[1] = small_case(variants, variant, large) end
    for _, inputs in ipairs(hard_inputs) do
      own[#own + 1] = small_case(variants, variant, large)
      own[#own].inputs = inputs
    end
    -- A table's rows may end on a multiple by chance, and then a launch would take an earlier variant.
    for _, case in ipairs(own) do
      local first = taken(variants, case.tokens) or variant
      case.by_name = case.by_name or spaced(first.ends) ~= spaced(variant.ends)
    end
    table.move(own, 1, #own, #cases + 1, cases)
    for _, bytes in pairs(variant.align or {}) do alignment = math.max(alignment, bytes) end
  end
  sort_by_weights(cases)
  return cases, alignment
end
