"""A tiny model of each family, as GGUF keys, and the spec that Wavesmith must find for it."""

from dataclasses import dataclass, field

SIGMOID, SQRT_SOFTPLUS = 2, 4

BASE = {
    "vocab_size": 128,
    "context_length": 512,
    "embedding_length": 128,
    "block_count": 2,
    "feed_forward_length": 64,
    "attention.head_count": 2,
    "attention.head_count_kv": 2,
    "attention.layer_norm_epsilon": 1e-5,
    "attention.layer_norm_rms_epsilon": 1e-5,
    "expert_count": 8,
    "expert_used_count": 3,
    "expert_feed_forward_length": 64,
}
SHARED = {"expert_shared_count": 1, "expert_shared_feed_forward_length": 64}
BIASED = {"expert_gating_func": SIGMOID, "expert_weights_norm": True, "expert_weights_scale": 2.5}
GROUPS = {"expert_count": 16, "expert_group_count": 4, "expert_group_used_count": 2}
WINDOW = {"attention.sliding_window": 16}
LATENT_ATTENTION = {
    "attention.head_count_kv": 1,
    "attention.q_lora_rank": 64,
    "attention.kv_lora_rank": 512,
    "attention.key_length": 576,
    "attention.value_length": 512,
    "attention.key_length_mla": 192,
    "attention.value_length_mla": 128,
    "rope.dimension_count": 64,
}
INDEXER = {
    "attention.indexer.head_count": 64,
    "attention.indexer.key_length": 128,
    "attention.indexer.top_k": 512,
}
STATE_SPACE = {
    "ssm.conv_kernel": 4,
    "ssm.inner_size": 256,
    "ssm.state_size": 128,
    "ssm.time_step_rank": 2,
    "ssm.group_count": 2,
}
SECTIONS = {"rope.dimension_sections": [8, 12, 12, 0]}
DELTA_NET = STATE_SPACE | {"full_attention_interval": 2}
DEEPSEEK = LATENT_ATTENTION | SHARED | {"block_count": 3, "leading_dense_block_count": 1}
NEMOTRON = (
    STATE_SPACE
    | SHARED
    | BIASED
    | {"block_count": 4, "feed_forward_length": [0, 64, 0, 64], "attention.head_count_kv": [0, 0, 2, 0]}
)


@dataclass
class Family:
    architecture: str
    keys: dict
    spec: tuple  # pieces of text that its specs must hold
    shared: int = 0  # of its MoE layers, how many are taken with a shared expert
    layers: int = 2
    without: tuple = ()  # optional tensors that its files lack
    scales: tuple = ()  # matrices that have a scale for each expert
    merged: bool = False
    formats: dict = field(default_factory=dict)


SOFTMAX = 'score = "softmax", renormalize = true, }'
PLAIN_SOFTMAX = 'score = "softmax", }'
DEEPSEEK_RULE = 'score = "sigmoid", select_bias = true, '
FLOOR = "renormalize = { floor = 1 * 2^-14, }"

FAMILIES = {
    "mixtral": Family("llama", {"expert_used_count": 2}, (SOFTMAX,)),
    "qwen2": Family("qwen2moe", SHARED, (PLAIN_SOFTMAX, "gated = true"), shared=2),
    "qwen3": Family("qwen3moe", {}, (SOFTMAX,)),
    "qwen3-next": Family("qwen3next", DELTA_NET | SHARED, (SOFTMAX, "gated = true"), shared=2),
    "qwen3.5": Family("qwen35moe", DELTA_NET | SHARED | SECTIONS, (SOFTMAX, "gated"), shared=2, merged=True),
    "deepseek-v2": Family(
        "deepseek2",
        DEEPSEEK | GROUPS | {"expert_weights_scale": 4.0},
        ("keep = 2 }, scale = 4,",),
        shared=2,
        without=("exp_probs_b",),
    ),
    "deepseek-v3": Family(
        "deepseek2",
        DEEPSEEK | BIASED | GROUPS,
        (DEEPSEEK_RULE + "groups = { count = 4, keep = 2 }, " + FLOOR + ", scale = 5 * 2^-1",),
        shared=2,
    ),
    "deepseek-v3.2": Family("deepseek32", DEEPSEEK | BIASED | GROUPS | INDEXER, ("groups",), shared=2),
    "deepseek-v4": Family(
        "deepseek4",
        SHARED
        | BIASED
        | INDEXER
        | WINDOW
        | {
            "expert_gating_func": SQRT_SOFTPLUS,
            "hash_layer_count": 1,
            "swiglu_clamp_exp": 1.0,
            "swiglu_clamp_shexp": 1.5,
            "attention.head_count_kv": 1,
            "attention.key_length": 64,
            "attention.value_length": 64,
            "attention.q_lora_rank": 64,
            "attention.output_group_count": 2,
            "attention.output_lora_rank": 32,
            "attention.compress_ratios": [4, 128],
            "attention.compress_rope_freq_base": 160000.0,
            "rope.dimension_count": 32,
            "hyper_connection.count": 4,
            "hyper_connection.sinkhorn_iterations": 2,
            "hyper_connection.epsilon": 1e-6,
        },
        ('"sqrt_softplus", select = "given"', '"sqrt_softplus", select_bias', '"swiglu_clamp", limit = 1,'),
        shared=2,
    ),
    "kimi-k2": Family("deepseek2", DEEPSEEK | BIASED, (DEEPSEEK_RULE + FLOOR,), shared=2, merged=True),
    "kimi-k3": Family(
        "kimi-k3",
        DEEPSEEK
        | BIASED
        | {
            "attention.head_count_kv": [1, 0, 1],
            "expert_latent_length": 64,
            "ssm.conv_kernel": 4,
            "kda.head_dim": 128,
            "kda.gate_lower_bound": -5.0,
            "attn_res.block_size": 12,
            "activation.situ_beta": 4.0,
            "activation.situ_linear_beta": 25.0,
        },
        ('"situ"', "select_bias = true, hidden = 128,", "hidden = 64,"),
    ),
    "glm-4.5": Family("glm4moe", SHARED | BIASED, (DEEPSEEK_RULE,), shared=2),
    "glm-5": Family("glm-dsa", DEEPSEEK | BIASED | INDEXER, (DEEPSEEK_RULE,), shared=2),
    "gpt-oss": Family("gpt-oss", WINDOW, ("logit_bias = true", '"swiglu_oai", limit = 7,', "biases = true")),
    "llama4": Family(
        "llama4",
        {"block_count": 4, "expert_used_count": 1, "interleave_moe_layer_step": 2},
        ('k = 1, score = "sigmoid", }', 'apply_weights = "input"'),
        shared=2,
    ),
    "olmoe": Family("olmoe", {}, (PLAIN_SOFTMAX,)),
    "granite-3": Family("granitemoe", {"logit_scale": 1.0}, (SOFTMAX,)),
    "granite-4": Family(
        "granitehybrid", STATE_SPACE | SHARED | {"attention.head_count_kv": [0, 2]}, (SOFTMAX,), shared=2
    ),
    "minimax-m2": Family("minimax-m2", {"expert_gating_func": SIGMOID}, (DEEPSEEK_RULE + FLOOR,)),
    "minimax-m3": Family(
        "minimax-m3",
        SHARED
        | BIASED
        | INDEXER
        | {
            "attention.indexer.head_count": 2,
            "attention.indexer.block_size": 4,
            "attention.indexer.local_blocks": 1,
        },
        (DEEPSEEK_RULE, '"swiglu_oai"'),
        shared=2,
    ),
    "nemotron-3-nano": Family(
        "nemotron_h_moe", NEMOTRON, ('"relu2", formats = { up',), shared=2, without=("ffn_latent",)
    ),
    "nemotron-3-super": Family(
        "nemotron_h_moe", NEMOTRON | {"moe_latent_size": 64}, ('"relu2"', "hidden = 128,", "hidden = 64,")
    ),
    "ernie-4.5": Family(
        "ernie4_5-moe",
        SHARED | {"interleave_moe_layer_step": 1},
        ('"softmax", select_bias = true, ' + FLOOR,),
        shared=2,
    ),
    "gemma4": Family(
        "gemma4",
        WINDOW
        | {
            "attention.sliding_window_pattern": [1, 0],
            "attention.key_length": 64,
            "attention.value_length": 64,
            "attention.key_length_swa": 64,
            "attention.value_length_swa": 64,
            "embedding_length_per_layer_input": 0,
        },
        ('"geglu"', "expert_scale = true", '"softmax", hidden = 128,'),
        merged=True,
        scales=("down",),
    ),
    "hunyuan": Family("hunyuan-moe", SHARED, (SOFTMAX,), shared=2),
    "lfm2": Family(
        "lfm2moe",
        {"expert_gating_func": SIGMOID, "shortconv.l_cache": 3, "attention.head_count_kv": [0, 2]},
        (DEEPSEEK_RULE,),
    ),
    "step-3.7": Family(
        "step35",
        SHARED
        | BIASED
        | WINDOW
        | {
            "attention.sliding_window_pattern": [1, 0],
            "swiglu_clamp_exp": [0.5, 0.5],
            "swiglu_clamp_shexp": [0.0, 1.0],
        },
        ('"swiglu_late_clamp", limit = 1 * 2^-1',),
        shared=1,
    ),
    "phi-3.5": Family("phimoe", {"expert_used_count": 2}, (SOFTMAX,)),
}
