-- The cases of a generated test, from the plan's variants: the ends of each token range and the edges of each
-- token tile, with every tensor aligned and with as little alignment as still reaches the variant.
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

local function needs(variant)
  local names = {}
  for name in pairs(variant.align or {}) do names[#names + 1] = name end
  table.sort(names)
  return names
end

-- The variant that a launch takes when the tensors in `aligned` are aligned, or all of them for nil.
local function taken(variants, tokens, aligned)
  for _, variant in ipairs(variants) do
    local fits = holds(variant, tokens)
    for name in pairs(variant.align or {}) do fits = fits and (not aligned or aligned[name] ~= nil) end
    if fits then return variant end
  end
end

local function add_cases(cases, variants, variant, large)
  local names = needs(variant)
  local aligned = #names > 0 and " " .. table.concat(names, " ") .. " " or nil
  for index, tokens in ipairs(token_counts(variant, large)) do
    local function add(layout, tensors)
      -- Each layout meets both kinds of scalars, and so does each token count.
      local plain = (index + LAYOUT_ORDER[layout]) % 2 == 1
      cases[#cases + 1] = { variant = variant.name, tokens = tokens, layout = layout, aligned = tensors, plain = plain }
    end
    if taken(variants, tokens) == variant then
      add("WSR_ALIGNED")
      if index == 2 then add("WSR_PACKED") end
    end
    if taken(variants, tokens, variant.align or {}) == variant then add("WSR_ODD", aligned) end
  end
end

-- Cases of one layout run together, because a change of layout uploads the weights again.
local function sort_by_layout(cases)
  for index, case in ipairs(cases) do
    case.key = ("%d%s %06d"):format(LAYOUT_ORDER[case.layout], case.aligned or "", index)
  end
  table.sort(cases, function(a, b) return a.key < b.key end)
end

-- Gives the cases, and the alignment that serves every variant. In a `plain` case the scalars are 0.
return function(variants, large)
  local cases, alignment = { { variant = "empty", tokens = 0, layout = "WSR_PACKED", plain = true } }, 16
  for _, variant in ipairs(variants) do
    add_cases(cases, variants, variant, large)
    for _, bytes in pairs(variant.align or {}) do alignment = math.max(alignment, bytes) end
  end
  sort_by_layout(cases)
  return cases, alignment
end
