"""A small config of each family, with the keys that its makers use, and the kernels that it must give."""

H, WIDTH, E, K, LAYERS = 64, 96, 16, 4, 5
EPSILON = {"epsilon": 1e-20}
GROUPS = {"count": 4, "keep": 2, "score": "top2"}


def formats(name="bf16", gate=True):
    return {matrix: name for matrix in ("gate", "up", "down")[not gate :]}


def shared(width, gate=True, **more):
    return {"intermediate": width, "formats": formats(gate=gate), **more}


def kernel(router, layers=range(LAYERS), activation="swiglu", **more):
    return {
        "layers": list(layers),
        "hidden": H,
        "intermediate": WIDTH,
        "activation": activation,
        "router": {"experts": E, "k": K, **router},
        "formats": {**formats(gate=activation != "relu2"), "router": "f32"},
        **more,
    }


def config(model_type, *parts, **keys):
    merged = {"model_type": model_type, "hidden_size": H, "num_hidden_layers": LAYERS}
    for part in (*parts, keys):
        merged |= part
    return merged


def wrapped(model_type, text_config):
    return {"model_type": model_type, "text_config": text_config, "vision_config": {"hidden_size": 48}}


SOFTMAX = {"score": "softmax", "renormalize": True}
SIGMOID = {"score": "sigmoid", "select_bias": True, "renormalize": True}
V3 = {**SIGMOID, "renormalize": EPSILON}
V4 = {"score": "sqrt_softplus", "renormalize": EPSILON, "scale": 1.5}
V4_CLAMP = {"activation": "swiglu_clamp", "limit": 2, "shared": shared(WIDTH, limit=2)}
QWEN_SHARED = shared(128, gated=True)
RELU2 = {"layers": [1, 4], "activation": "relu2"}

local = {"num_local_experts": E, "num_experts_per_tok": K, "intermediate_size": WIDTH}
narrow = {"moe_intermediate_size": WIDTH, "intermediate_size": 160}
qwen = {"num_experts": E, "num_experts_per_tok": K, **narrow}
qwen_shared = {**qwen, "shared_expert_intermediate_size": 128}
routed = {"n_routed_experts": E, "num_experts_per_tok": K, **narrow}
grouped = {**routed, "n_group": 4, "topk_group": 2}
kimi = {"num_experts": E, "num_experts_per_token": K, "moe_renormalize": True, **narrow}
nemotron = {**routed, "hybrid_override_pattern": "ME*-E", "moe_shared_expert_intermediate_size": 128}
step = {"moe_num_experts": E, "moe_top_k": K, "share_expert_dim": 128, **narrow}


def step_kernel(layers, limit=None, shared_limit=None):
    clamp = {"activation": "swiglu_late_clamp", "limit": limit} if limit else {}
    always_on = shared(128, **({"limit": shared_limit} if limit else {}))
    return kernel({**SIGMOID, "scale": 3}, layers, shared=always_on, **clamp)


# name: (config, kernels)
FAMILIES = {
    "mixtral": (config("mixtral", local), [kernel(SOFTMAX)]),
    "olmoe": (
        config("olmoe", num_experts=E, num_experts_per_tok=K, intermediate_size=WIDTH),
        [kernel({"score": "softmax"})],
    ),
    "qwen2_moe": (config("qwen2_moe", qwen_shared), [kernel({"score": "softmax"}, shared=QWEN_SHARED)]),
    "qwen3_moe": (
        config("qwen3_moe", qwen, norm_topk_prob=True, mlp_only_layers=[2], top_k=20),
        [kernel(SOFTMAX, [0, 1, 3, 4])],
    ),
    "qwen3_vl_moe": (
        wrapped("qwen3_vl_moe", config("qwen3_vl_moe_text", qwen, decoder_sparse_step=2)),
        [kernel(SOFTMAX, [1, 3])],
    ),
    "qwen3_omni_moe": (
        {
            "model_type": "qwen3_omni_moe",
            "enable_audio_output": False,
            "thinker_config": wrapped("qwen3_omni_moe_thinker", config("qwen3_omni_moe_text", qwen)),
        },
        [kernel(SOFTMAX)],
    ),
    "qwen4_exp": (
        config("qwen4_exp_text", qwen_shared, layer_types=["linear_attention"] * LAYERS),
        [kernel(SOFTMAX, shared=QWEN_SHARED)],
    ),
    "mellum": (config("mellum", qwen), [kernel(SOFTMAX)]),
    "minimax": (config("minimax", local), [kernel(SOFTMAX)]),
    "flex_olmo": (
        config("flex_olmo", num_experts=E, num_experts_per_tok=K, intermediate_size=WIDTH),
        [kernel({"score": "softmax"})],
    ),
    "qwen3_next": (config("qwen3_next", qwen_shared), [kernel(SOFTMAX, shared=QWEN_SHARED)]),
    "qwen3_5_moe": (
        wrapped("qwen3_5_moe", config("qwen3_5_moe_text", qwen_shared)),
        [kernel(SOFTMAX, shared=QWEN_SHARED)],
    ),
    "deepseek_v2_lite": (
        config("deepseek_v2", grouped, first_k_dense_replace=1),
        [kernel({"score": "softmax"}, range(1, 5), shared=shared(2 * WIDTH))],
    ),
    "deepseek_v2": (
        config("deepseek_v2", grouped, topk_method="group_limited_greedy", routed_scaling_factor=16.0),
        [
            kernel(
                {"score": "softmax", "groups": {**GROUPS, "score": "max"}, "scale": 16},
                shared=shared(2 * WIDTH),
            )
        ],
    ),
    "deepseek_v3": (
        config("deepseek_v3", grouped),
        [kernel({**V3, "groups": GROUPS, "scale": 2.5}, [3, 4], shared=shared(WIDTH))],
    ),
    "deepseek_v32": (
        config("deepseek_v32", routed, index_topk=2048),
        [
            kernel(
                {**V3, "groups": {**GROUPS, "count": 8, "keep": 4}, "scale": 2.5},
                [3, 4],
                shared=shared(WIDTH),
            )
        ],
    ),
    "deepseek_v4": (
        config(
            "deepseek_v4", routed, intermediate_size=WIDTH, num_hash_layers=2, swiglu_limit=2.0, o_groups=8
        ),
        [
            kernel({**V4, "select": "given"}, [0, 1], **V4_CLAMP),
            kernel({**V4, "select_bias": True}, [2, 3, 4], **V4_CLAMP),
        ],
    ),
    "deepseek_v41": (
        wrapped("deepseek_v41", config("deepseek_v41_text", routed, swiglu_limit=2.0)),
        [kernel({**V4, "select_bias": True}, **V4_CLAMP)],
    ),
    "kimi_k2": (
        wrapped(
            "kimi_k25",
            config(
                "kimi_k2",
                routed,
                n_group=1,
                topk_group=1,
                routed_scaling_factor=2.827,
                first_k_dense_replace=1,
            ),
        ),
        [kernel({**V3, "scale": 2.827}, range(1, 5), shared=shared(WIDTH))],
    ),
    "kimi_linear": (
        config("kimi_linear", kimi, num_shared_experts=1),
        [kernel({**V3, "scale": 2.446}, range(1, 5), shared=shared(WIDTH))],
    ),
    "kimi_k3": (
        wrapped(
            "kimi_k3",
            config(
                "kimi_linear",
                kimi,
                hidden_act="situ",
                activation_situ_beta=4.0,
                activation_situ_linear_beta=25.0,
                routed_expert_hidden_size=32,
                num_shared_experts=2,
                latent_moe_use_norm=True,
            ),
        ),
        [kernel({**V3, "hidden": H}, range(1, 5), "situ", hidden=32)],
    ),
    "glm4_moe": (config("glm4_moe", routed), [kernel(V3, range(1, 5), shared=shared(WIDTH))]),
    "glm4_moe_lite": (
        config("glm4_moe_lite", routed, mlp_layer_types=["dense", "sparse", "dense", "sparse", "sparse"]),
        [kernel({**V3, "scale": 1.8}, [1, 3, 4], shared=shared(WIDTH))],
    ),
    "glm_moe_dsa": (
        config("glm_moe_dsa", routed),
        [kernel({**V3, "scale": 2.5}, [3, 4], shared=shared(WIDTH))],
    ),
    "glm4v_moe": (config("glm4v_moe_text", routed), [kernel(V3, range(1, 5), shared=shared(WIDTH))]),
    "glm5_next": (
        config("glm5_next_text", routed, swiglu_limit=2.0),
        [kernel({**V3, "scale": 2.5}, [3, 4], **V4_CLAMP)],
    ),
    "solar_open": (config("solar_open", routed), [kernel(V3, shared=shared(WIDTH))]),
    "exaone_moe": (
        config("exaone_moe", qwen),
        [kernel({**V3, "scale": 2.5}, range(1, 5), shared=shared(WIDTH))],
    ),
    "dots1": (
        config("dots1", routed, n_shared_experts=2),
        [kernel({"score": "sigmoid", "select_bias": True}, shared=shared(2 * WIDTH))],
    ),
    "mimo_v2_flash": (config("mimo_v2_flash", routed), [kernel(V3, range(1, 5))]),
    "gpt_oss": (
        config("gpt_oss", local, hidden_act="silu", experts_per_token=K),
        [kernel({**SOFTMAX, "logit_bias": True}, activation="swiglu_oai", limit=7, biases=True)],
    ),
    "llama4": (
        wrapped("llama4", config("llama4_text", local, num_experts_per_tok=1, interleave_moe_layer_step=2)),
        [kernel({"score": "sigmoid", "k": 1}, [1, 3], apply_weights="input", shared=shared(WIDTH))],
    ),
    "granitemoe": (config("granitemoe", local), [kernel(SOFTMAX)]),
    "granitemoeshared": (
        config("granitemoeshared", local, shared_intermediate_size=128),
        [kernel(SOFTMAX, shared=shared(128))],
    ),
    "granitemoehybrid": (
        config("granitemoehybrid", local, shared_intermediate_size=128),
        [kernel(SOFTMAX, shared=shared(128))],
    ),
    "minimax_m2": (config("minimax_m2", local, shared_intermediate_size=0), [kernel(SIGMOID)]),
    "minimax_m3": (
        wrapped(
            "minimax_m3_vl",
            config("minimax_m3_vl_text", local, shared_intermediate_size=128, moe_layer_freq=[0, 0, 1, 1, 1]),
        ),
        [kernel({**SIGMOID, "scale": 2}, [2, 3, 4], "swiglu_oai", limit=7, shared=shared(128, limit=7))],
    ),
    "nemotron_nano": (
        config("nemotron_h", nemotron, routed_scaling_factor=2.5, n_groups=8, mlp_hidden_act="relu2"),
        [kernel({**V3, "scale": 2.5}, shared=shared(128, gate=False), **RELU2)],
    ),
    "nemotron_super": (
        config("nemotron_h", nemotron, routed_scaling_factor=5.0, moe_latent_size=32),
        [kernel({**V3, "scale": 5, "hidden": H}, hidden=32, **RELU2)],
    ),
    "ernie4_5_moe": (
        config("ernie4_5_moe", narrow, moe_num_experts=E, moe_k=K, moe_layer_end_index=3),
        [
            kernel(
                {**SOFTMAX, "select_bias": True, "renormalize": {"floor": 1e-12}},
                [1, 2, 3],
                shared=shared(2 * WIDTH),
            )
        ],
    ),
    "gemma4": (
        wrapped(
            "gemma4", config("gemma4_text", narrow, num_experts=E, top_k_experts=K, enable_moe_block=True)
        ),
        [kernel({**SOFTMAX, "hidden": H}, activation="geglu", expert_scale=True)],
    ),
    "hunyuan_v1_moe": (
        config(
            "hunyuan_v1_moe",
            num_experts=E,
            intermediate_size=WIDTH,
            moe_intermediate_size=[WIDTH] * LAYERS,
            num_shared_expert=[1] * LAYERS,
            moe_topk=[K, 2, K, K, 2],
            head_dim=16,
        ),
        [
            kernel(SOFTMAX, [0, 2, 3], shared=shared(WIDTH)),
            kernel({**SOFTMAX, "k": 2}, [1, 4], shared=shared(WIDTH)),
        ],
    ),
    "lfm2_moe": (
        config("lfm2_moe", qwen, layer_types=["conv"] * LAYERS),
        [kernel({**SIGMOID, "renormalize": {"epsilon": 1e-6}}, [2, 3, 4])],
    ),
    "step3p7": (
        wrapped(
            "step3p7",
            config(
                "step3p5",
                step,
                moe_router_scaling_factor=3.0,
                moe_layers_enum="1,2,3,4",
                swiglu_limits=[0, 0, 0, 1.5, 1.5],
                swiglu_limits_shared=[0, 0, 0, 0, 2.5],
            ),
        ),
        [step_kernel([1, 2]), step_kernel([3], 1.5, 3e38), step_kernel([4], 1.5, 2.5)],
    ),
}
