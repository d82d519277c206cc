-- The rule of each family of models, as its modelling code in transformers has it. A file's keys alone do not
-- give the rule, so a family that is not here is refused.
--
-- score, select_bias, renormalize   the rule; `renormalize` is the form that the spec gets where it applies
-- defaults        what a config may set, with the value of an absent key: score, select_bias, renormalize,
--                 scale, floor, groups { count, keep }, topk_method, limit. The rest is fixed
-- activation      where `hidden_act` does not decide it alone
-- intermediate    the keys of the experts' width, if not moe_intermediate_size; the first that is there counts
-- shared          { count = default } in units of that width, or { width = true }; either may be `gated`
-- schedule        which layers have experts (schedules.lua), if not all
-- hashes          whether a table may choose a layer's experts
-- image_bias      whether image tokens may select with a bias of their own
-- keeps_lone_weight   nothing is renormalised where k is 1
-- modules         what a checkpoint calls the layer's parts, where that differs from the defaults in modules.lua
-- gguf            architectures; `gguf_reads` is what their keys may set, with the value of an absent key
-- gguf_beside     the starts of the names of a layer's `ffn_` tensors that the engine applies, as `note` says
-- note, config_note   what the engine must still do; the second concerns the safetensors beside a config
local schedules = require "models.schedules"

local families = { by_model_type = {}, by_architecture = {} }

-- Later tables replace the entries of earlier ones.
local function family(...)
  local rule = {
    model_types = {}, defaults = {}, intermediate = { "moe_intermediate_size" }, modules = {},
    gguf = {}, gguf_reads = {}, gguf_beside = {},
  }
  for _, part in ipairs { ... } do
    for key, value in pairs(part) do
      rule[key] = value
    end
  end
  for _, name in ipairs(rule.model_types) do
    families.by_model_type[name] = rule
  end
  for _, name in ipairs(rule.gguf) do
    families.by_architecture[name] = rule
  end
end

families.unsupported = {
  longcat_flash = "LongCat-Flash has experts that return their input unchanged",
  phimoe = "Phi-3.5-MoE routes by sparsemixer",
}

local softmax = { score = "softmax", renormalize = true }
local biased_sigmoid = { score = "sigmoid", select_bias = true, renormalize = true }
local one_width = { intermediate = { "intermediate_size" } }
local gated_shared = { shared = { width = true, gated = true }, modules = { shared = "mlp.shared_expert" } }
local hyper_connected = { hyper_connections = true }

local NUMBERED = { gate = "w1", up = "w3", down = "w2" }
local like_mixtral = {
  modules = { block = "block_sparse_moe", matrices = NUMBERED, shared = "block_sparse_moe.shared_experts" },
}

family(softmax, one_width, like_mixtral, { title = "Mixtral", model_types = { "mixtral" }, gguf = { "llama" } })
family(softmax, one_width, like_mixtral, {
  title = "MiniMax-Text-01 or M1", model_types = { "minimax" }, gguf = { "minimax-01" },
  note = "Scale the residual and y by the model's alpha and beta before adding them.",
})

family(softmax, one_width, {
  title = "OLMoE or FlexOlmo", model_types = { "olmoe", "flex_olmo" }, gguf = { "olmoe" },
  defaults = { renormalize = false }, gguf_renormalizes = false,
})

family(softmax, gated_shared, {
  title = "Qwen2 MoE", model_types = { "qwen2_moe" }, gguf = { "qwen2moe" },
  defaults = { renormalize = false }, gguf_renormalizes = false, schedule = schedules.qwen,
})

local qwen3 = { title = "Qwen3 MoE", schedule = schedules.qwen }
family(softmax, qwen3, { model_types = { "qwen3_moe" }, gguf = { "qwen3moe" }, defaults = { renormalize = false } })
family(softmax, qwen3, {
  model_types = { "qwen3_vl_moe" }, gguf = { "qwen3vlmoe" },
  config_note = "Where the safetensors hold gate_up_proj as [experts, hidden, 2 * intermediate], it and down_proj are "
    .. "transposed. Transpose them when loading.",
})
family(softmax, qwen3, {
  title = "Qwen3-Omni's thinker", model_types = { "qwen3_omni_moe" }, defaults = { renormalize = true },
  modules = { root = "thinker.model." },
})
family(softmax, {
  title = "Mellum", model_types = { "mellum" }, defaults = { renormalize = true }, schedule = schedules.after_dense(0),
})

family(softmax, gated_shared, {
  title = "Qwen3-Next", model_types = { "qwen3_next" }, gguf = { "qwen3next" },
  defaults = { renormalize = true }, schedule = schedules.qwen,
})

family(softmax, gated_shared, { title = "Qwen3.5 MoE", model_types = { "qwen3_5_moe" }, gguf = { "qwen35moe" } })

family(softmax, gated_shared, hyper_connected, {
  title = "Qwen3.8-Flash-Next", model_types = { "qwen4_exp" }, gguf = { "qwen4exp" }, defaults = { renormalize = true },
})

local FUSED = { gate = "input_linear", up = "input_linear", down = "output_linear" }
local granite = {
  title = "Granite MoE", note = "Multiply y by the model's residual multiplier.",
  modules = {
    block = "block_sparse_moe", stacked = true, matrices = FUSED, shared = "shared_mlp", shared_matrices = FUSED,
  },
}
family(softmax, one_width, granite, { model_types = { "granitemoe" }, gguf = { "granitemoe" } })
family(softmax, one_width, granite, { model_types = { "granitemoeshared" }, shared = { width = true, default = 0 } })
family(softmax, one_width, granite, {
  model_types = { "granitemoehybrid" }, gguf = { "granitehybrid" }, shared = { width = true },
})

family(softmax, {
  title = "Hunyuan MoE", model_types = { "hunyuan_v1_moe" }, gguf = { "hunyuan-moe" },
  intermediate = { "moe_intermediate_size", "intermediate_size" }, shared = { count = 1 },
  modules = { shared = "mlp.shared_mlp" },
})

family(softmax, one_width, {
  title = "gpt-oss", model_types = { "gpt_oss" }, gguf = { "gpt-oss" },
  activation = "swiglu_oai", defaults = { limit = 7 }, logit_bias = true, biases = true,
  config_note = "The safetensors alternate the rows of gate and up, and so do their biases: start `up` one row "
    .. "after `gate` with a row stride of two rows, and separate the biases. Unquantised matrices are stored "
    .. "transposed there.",
})

family(softmax, {
  title = "Gemma 4", model_types = { "gemma4" }, gguf = { "gemma4" },
  activation = "geglu", expert_scale = true, own_router_input = true, schedule = schedules.gemma,
  modules = { block = false, dense = "mlp" },
  gguf_beside = { "ffn_gate_inp.scale", "ffn_gate.", "ffn_up.", "ffn_down." },
  note = "router_x is the residual under an RMS norm with no weight, times the router's scale vector, over the "
    .. "square root of its width. x is the residual under the experts' own norm. Run the dense MLP beside this "
    .. "layer, and norm each of the two results before adding them.",
})

family(softmax, {
  title = "ERNIE 4.5", model_types = { "ernie4_5_moe" }, gguf = { "ernie4_5-moe" },
  select_bias = true, renormalize = { floor = 1e-12 }, defaults = { floor = 1e-12 },
  shared = { count = 2, bias_key = "use_bias" }, schedule = schedules.ernie,
})

family(one_width, {
  title = "Llama 4", model_types = { "llama4" }, gguf = { "llama4" },
  score = "sigmoid", apply_weights = "input", shared = { count = 1 }, schedule = schedules.llama4,
  modules = { block = "feed_forward", shared = "feed_forward.shared_expert" },
  config_note = "The safetensors hold each expert's matrices transposed, with gate and up side by side. Transpose "
    .. "them when loading.",
})

family {
  title = "DeepSeek V2", model_types = { "deepseek_v2" },
  score = "softmax", defaults = { scale = 1, topk_method = "greedy" },
  shared = { count = 2 }, schedule = schedules.after_dense(0),
}

-- DeepSeek V3's router, which many others took over.
local v3 = {
  score = "sigmoid", select_bias = true, renormalize = { epsilon = 1e-20 }, shared = { count = 1 },
  gguf_reads = { score = "sigmoid", renormalize = false },
}
local function v3_defaults(scale, first_sparse, groups)
  return {
    defaults = { renormalize = true, scale = scale, groups = groups or { count = 1, keep = 1 } },
    schedule = schedules.after_dense(first_sparse),
  }
end

local deepseek_v3 = v3_defaults(2.5, 3, { count = 8, keep = 4 })
family(v3, deepseek_v3, {
  title = "DeepSeek V3", model_types = { "deepseek_v3", "deepseek_v32" }, gguf = { "deepseek32" },
})
family(v3, deepseek_v3, { title = "Kimi K2", model_types = { "kimi_k2", "kimi_k25" } })
family(v3, v3_defaults(1, 1), { title = "GLM-4.5", model_types = { "glm4_moe", "glm4v_moe" }, gguf = { "glm4moe" } })
family(v3, v3_defaults(1.8, 1), { title = "GLM-4.7-Flash", model_types = { "glm4_moe_lite" } })
family(v3, v3_defaults(2.5, 3), { title = "GLM-5", model_types = { "glm_moe_dsa" }, gguf = { "glm-dsa" } })
family(v3, v3_defaults(1, 0), { title = "Solar Open", model_types = { "solar_open" }, schedule = schedules.all })
family(v3, v3_defaults(2.5, 1), { title = "K-EXAONE", model_types = { "exaone_moe" }, gguf = { "exaone-moe" } })

family(v3, v3_defaults(1, 0), {
  title = "dots.llm1", model_types = { "dots1" }, gguf = { "dots1" },
  defaults = { renormalize = false, scale = 1, groups = { count = 1, keep = 1 } },
})

family(v3, v3_defaults(1, 1), {
  title = "MiMo-V2-Flash", model_types = { "mimo_v2_flash" }, gguf = { "mimo2" }, shared = false, gguf_reads = {},
})

local glm5_next = {
  title = "GLM-5.3-Flash", activation = "swiglu_clamp", schedule = schedules.after_dense(3),
  defaults = { renormalize = true, scale = 2.5, groups = { count = 1, keep = 1 }, limit = 10 },
}
family(v3, hyper_connected, glm5_next, {
  model_types = { "glm5_next" }, gguf = { "glm5-next" },
  gguf_reads = { score = "sigmoid", renormalize = false, limit = 0 },
})
family(v3, hyper_connected, glm5_next, {
  gguf = { "glm5next" }, gguf_reads = { score = "sigmoid", renormalize = false, limit = 0, shared_limit = 0 },
})

-- One architecture holds DeepSeek V2 and V3, Kimi K2 and GLM-4.7-Flash.
family(v3, {
  title = "DeepSeek V2 or V3", gguf = { "deepseek2" }, deepseek2 = true,
  gguf_reads = { score = "softmax", renormalize = false },
})

local v4 = {
  score = "sqrt_softplus", activation = "swiglu_clamp", image_bias = true,
  defaults = { score = "sqrt_softplus", scale = 1.5, limit = 10 },
  modules = {
    root = "", block = "ffn", matrices = NUMBERED, shared = "ffn.shared_experts", shared_matrices = NUMBERED,
  },
  gguf_reads = { score = "sqrt_softplus", renormalize = false },
}
family(v3, v4, hyper_connected, {
  title = "DeepSeek V4", model_types = { "deepseek_v4" }, gguf = { "deepseek4" },
  hashes = true, schedule = schedules.hashed,
})
family(v3, v4, hyper_connected, {
  title = "DeepSeek V4.1", model_types = { "deepseek_v41" }, gguf = { "deepseek41" }, keeps_lone_weight = true,
  defaults = { score = "sqrt_softplus", renormalize = true, scale = 1.5, limit = 10 },
})

family(v3, v3_defaults(1, 1), like_mixtral, {
  title = "Kimi K3", model_types = { "kimi_k3" }, gguf = { "kimi-k3" }, names_text_config = true,
  activation = "situ", latent = true, shared = { count = 2 }, gguf_reads = { score = "sigmoid", renormalize = true },
  gguf_beside = { "ffn_routed_down.", "ffn_routed_up.", "ffn_routed_norm.", "ffn_res_score." },
})

family(v3, v3_defaults(2.446, 1), like_mixtral, {
  title = "Kimi Linear", model_types = { "kimi_linear" }, gguf = { "kimi-linear" },
  latent = true, gguf_reads = { score = "sigmoid" },
})

family(v3, v3_defaults(1), {
  title = "Nemotron-H", model_types = { "nemotron_h" }, gguf = { "nemotron_h_moe" },
  activation = "relu2", latent = true, shared = { width = true }, schedule = schedules.nemotron,
  modules = { root = "backbone.", block = "mixer", shared = "mixer.shared_experts" },
  gguf_reads = { renormalize = false }, gguf_beside = { "ffn_latent_down.", "ffn_latent_up." },
})

family(biased_sigmoid, one_width, like_mixtral, {
  title = "MiniMax M2", model_types = { "minimax_m2" }, gguf = { "minimax-m2" }, gguf_reads = { score = "sigmoid" },
})

family(biased_sigmoid, one_width, like_mixtral, {
  title = "MiniMax M3", model_types = { "minimax_m3", "minimax_m3_vl" }, gguf = { "minimax-m3" },
  names_text_config = true,
  activation = "swiglu_oai", defaults = { scale = 2, limit = 7 }, shared = { width = true },
  schedule = schedules.after_dense(0), gguf_reads = { score = "sigmoid", renormalize = true },
})

family(biased_sigmoid, {
  title = "LFM2 MoE", model_types = { "lfm2_moe" }, gguf = { "lfm2moe" },
  renormalize = { epsilon = 1e-6 }, defaults = { select_bias = true, renormalize = true, scale = 1 },
  schedule = schedules.lfm2, modules = { block = "feed_forward", matrices = NUMBERED },
  gguf_reads = { score = "sigmoid" },
})

family(biased_sigmoid, {
  title = "Step 3.5 or 3.7", model_types = { "step3p7", "step3p5" }, gguf = { "step35" }, names_text_config = true,
  activation = "swiglu_late_clamp", defaults = { scale = 1 }, shared = { width = true },
  schedule = schedules.step, modules = { block = "moe", stacked = true, shared = "share_expert" },
  gguf_reads = { score = "sigmoid", renormalize = true, limit = 0, shared_limit = 0 },
})

return families
