-- From the facts of one layer, as either kind of file gives them, to the fields of its `moe`. A field is
-- { name, value }, so that the order is fixed, and one whose value is nil or false is left out.
--
-- The facts: family, index, width, latent (or 0), latent_norm, intermediate, formats, int4 { group, zeros,
-- scale_dtype }, global_scales, activation, limit and shared_limit (0 for none), biases, expert_scale, shared
-- { intermediate, formats, gated }, experts, k, score, select_bias, image_bias, logit_bias, hashed, groups,
-- renormalize, scale.
local layer = {}

-- Both MLPs have one activation, so where only one of them clamps, the other gets a limit that nothing reaches.
local NO_LIMIT = 3e38

local function formats_of(formats, activation, router)
  return {
    { "gate", activation ~= "relu2" and formats.gate }, { "up", formats.up }, { "down", formats.down },
    { "router", router },
  }
end

local function router_of(facts)
  local groups, renormalize = not facts.hashed and facts.groups, facts.renormalize
  if facts.k == 1 and facts.family.keeps_lone_weight then
    renormalize = false
  end
  return {
    { "experts", facts.experts }, { "k", facts.k }, { "score", facts.score },
    { "select", facts.hashed and "given" },
    { "select_bias", facts.select_bias and not facts.hashed },
    { "groups", groups and groups.keep ~= groups.count
      and { { "count", groups.count }, { "keep", groups.keep }, { "score", groups.score } } },
    { "renormalize", type(renormalize) == "table" and { { next(renormalize) } } or renormalize },
    { "scale", facts.scale ~= 1 and facts.scale },
    { "logit_bias", facts.logit_bias },
    { "hidden", (facts.latent > 0 or facts.family.own_router_input) and facts.width },
  }
end

-- The activation, and the limits of the routed and the shared MLP.
local function clamps_of(source, facts, shared)
  local limit = facts.limit
  local shared_limit = shared and facts.shared_limit or limit
  if not limit then
    return facts.activation
  elseif limit == 0 and shared_limit == 0 and facts.activation ~= "swiglu_oai" then
    return "swiglu"
  elseif limit == 0 or shared_limit == 0 then
    source:note("A limit of %g stands for none.", NO_LIMIT)
  end
  return facts.activation, limit > 0 and limit or NO_LIMIT, shared_limit > 0 and shared_limit or NO_LIMIT
end

local function note_latent(source, facts)
  source:note("The experts work at the latent width %d. Apply the latent projections: x is the layer's input "
    .. "projected down from %d, and y is %sprojected back up. router_x is the input as it is.",
    facts.latent, facts.width, facts.latent_norm and "put through the latent RMS norm and " or "")
  if facts.shared then
    source:note("The shared expert works at the full width, so it is not in this spec. Run it (%s, intermediate "
      .. "%d) on the layer's input, and add it after the projection back.", facts.activation, facts.shared.intermediate)
  end
end

function layer.fields(source, facts)
  local latent = facts.latent > 0
  local shared = not latent and facts.shared
  local activation, limit, shared_limit = clamps_of(source, facts, shared)
  if latent then
    note_latent(source, facts)
  end
  if facts.hashed then
    source:note('Where select is "given", the layer routes by hash: pass as `ids` the row of its tid2eid table '
      .. "for each token's id.")
  end
  if facts.image_bias then
    source:note("Image tokens select with a bias of their own, %s, and by top k even in hash layers. Launch them "
      .. "apart, with that as `bias`.%s", facts.image_bias, facts.family.hashes
      and ' For a hash layer, copy its kernel with `select_bias = true` in place of `select = "given"`.' or "")
  end
  local int4 = facts.int4 or {}
  return {
    { "hidden", latent and facts.latent or facts.width },
    { "intermediate", facts.intermediate },
    { "activation", activation },
    { "limit", limit },
    { "biases", facts.biases },
    { "expert_scale", facts.expert_scale },
    { "apply_weights", facts.family.apply_weights },
    { "router", router_of(facts) },
    { "formats", formats_of(facts.formats, activation, facts.formats.router) },
    { "group", int4.group },
    { "zeros", int4.zeros },
    { "scale_dtype", int4.scale_dtype ~= "f16" and int4.scale_dtype },
    { "global_scales", facts.global_scales },
    { "shared", shared and {
      { "intermediate", shared.intermediate }, { "formats", formats_of(shared.formats, activation) },
      { "gated", shared.gated }, { "limit", shared_limit },
    } },
  }
end

return layer
