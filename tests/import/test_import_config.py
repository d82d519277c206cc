"""`import` of config.json files."""

import json

import pytest
from model_families import EPSILON, FAMILIES
from spec_reader import comment_of, kernels_of

FP8 = {"quant_method": "fp8", "weight_block_size": [128, 128]}
QWEN = FAMILIES["qwen3_moe"][0]


@pytest.fixture
def imported(wavesmith, tmp_path):
    """Imports a config, given as a dict or as bytes, and gives the spec or the error."""

    def run(config, *options, status=0):
        path = tmp_path / "my model's config.json"
        path.write_bytes(config if isinstance(config, bytes) else json.dumps(config, indent=2).encode())
        done = wavesmith("import", path, *options, status=status)
        assert (done.stdout if status else done.stderr) == ""
        return done.stderr.replace(str(path), "FILE") if status else done.stdout

    return run


def changed(family, **keys):
    config = FAMILIES[family][0]
    return (
        {**config, "text_config": config["text_config"] | keys} if "text_config" in config else config | keys
    )


def first_kernel(spec):
    return next(iter(kernels_of(spec).values()))


@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_has_its_rule(imported, family):
    config, expected = FAMILIES[family]
    kernels = kernels_of(imported(config))
    assert list(kernels.values()) == expected
    names = [f"layer_{kernel['layers'][0]}" for kernel in expected]
    assert list(kernels) == (names if len(names) > 1 else ["layer"])


@pytest.mark.parametrize("target", ["portable32", pytest.param("jit", marks=pytest.mark.full)])
def test_every_family_builds(imported, wavesmith, tmp_path, target):
    for family, (config, _) in FAMILIES.items():
        imported(config, "-o", tmp_path / f"{family}.lua")
        wavesmith("build", tmp_path / f"{family}.lua", "-o", tmp_path / family, "--target", target)
        assert (tmp_path / family / f"{family}.wsb").is_file()


# The sizes of published models: the family, its keys, and the last kernel's intermediate, shared width, number of
# layers, experts and k.
PUBLISHED = {
    "DeepSeek-V3": ("deepseek_v3", {"hidden_size": 7168, "moe_intermediate_size": 2048, "num_hidden_layers": 61, "n_routed_experts": 256, "num_experts_per_tok": 8, "n_group": 8, "topk_group": 4, "quantization_config": FP8}, (2048, 2048, 58, 256, 8)),
    "DeepSeek-V4-Flash": ("deepseek_v4", {"hidden_size": 4096, "moe_intermediate_size": 2048, "num_hidden_layers": 43, "n_routed_experts": 256, "num_experts_per_tok": 6, "num_hash_layers": 3, "expert_dtype": "fp4", "quantization_config": FP8}, (2048, 2048, 40, 256, 6)),
    "Gemma-4-26B-A4B": ("gemma4", {"hidden_size": 2816, "moe_intermediate_size": 704, "num_hidden_layers": 30, "num_experts": 128, "top_k_experts": 8}, (704, None, 30, 128, 8)),
    "Llama-4-Scout": ("llama4", {"hidden_size": 5120, "intermediate_size": 8192, "num_hidden_layers": 48, "interleave_moe_layer_step": 1}, (8192, 8192, 48, 16, 1)),
    "Mixtral-8x7B": ("mixtral", {"hidden_size": 4096, "intermediate_size": 14336, "num_hidden_layers": 32, "num_local_experts": 8, "num_experts_per_tok": 2}, (14336, None, 32, 8, 2)),
    "Qwen3.5-35B-A3B": ("qwen3_5_moe", {"hidden_size": 2048, "moe_intermediate_size": 512, "num_hidden_layers": 40, "num_experts": 256, "num_experts_per_tok": 8, "shared_expert_intermediate_size": 512}, (512, 512, 40, 256, 8)),
    "gpt-oss-20b": ("gpt_oss", {"hidden_size": 2880, "intermediate_size": 2880, "num_hidden_layers": 24, "num_local_experts": 32, "quantization_config": {"quant_method": "mxfp4"}}, (2880, None, 24, 32, 4)),
}  # fmt: skip


@pytest.mark.parametrize("name", PUBLISHED)
def test_published_sizes_import_and_build(imported, wavesmith, tmp_path, name):
    family, keys, expected = PUBLISHED[name]
    spec = tmp_path / f"{name}.lua"
    imported(changed(family, **keys), "-o", spec)
    *_, last = kernels_of(spec.read_text()).values()
    sizes = last["intermediate"], last.get("shared", {}).get("intermediate"), len(last["layers"])
    assert (*sizes, last["router"]["experts"], last["router"]["k"]) == expected
    wavesmith("build", spec, "-o", tmp_path / "out", "--target", "jit")


def as_text(config, **options):
    return json.dumps(config, indent=2, **options)


@pytest.mark.sanitize
@pytest.mark.parametrize(
    "saved",
    [
        b"\xef\xbb\xbf" + as_text(QWEN).replace("\n", "\r\n").encode() + b"\r\n\r\n",
        QWEN
        | dict.fromkeys(["text_config", "quantization_config", "dtype", "hidden_act", "n_routed_experts"]),
        QWEN | {"time_step_limit": [0.0, float("inf")], "floor": float("-inf"), "loss": float("nan")},
        {"model_type": "some_wrapper", "hidden_size": 8, "text_config": QWEN},
        {"text_config": QWEN | {"model_type": "qwen3_moe_text"}},
        {"model_type": "qwen3_omni_moe", "thinker_config": {"text_config": QWEN}},
        QWEN | {"hidden_size": 64.0, "num_local_experts": 16},
        as_text(QWEN | {"_name_or_path": "通义千问 é"}, ensure_ascii=False, sort_keys=True).encode(),
    ],
    ids=[
        "bom-crlf",
        "null",
        "infinity",
        "wrapped",
        "bare-wrapper",
        "twice-wrapped",
        "float-and-alias",
        "utf8-sorted",
    ],
)
def test_a_config_as_people_save_it_gives_the_same_spec(imported, saved):
    assert imported(saved) == imported(QWEN)


def test_a_config_comes_through_a_pipe(imported, wavesmith):
    assert wavesmith("import", "/dev/stdin", input=as_text(QWEN)).stdout == imported(QWEN)


@pytest.mark.parametrize(
    ("family", "keys", "field", "expected"),
    [
        ("qwen3_moe", {"norm_topk_prob": None}, "renormalize", None),
        ("deepseek_v3", {"norm_topk_prob": False}, "renormalize", None),
        ("deepseek_v3", {"scoring_func": "softmax"}, "score", "sigmoid"),
        ("deepseek_v3", {"routed_scaling_factor": None}, "scale", 2.5),
        ("deepseek_v3", {"topk_group": 4}, "groups", None),
        ("deepseek_v3", {"n_shared_experts": 0}, "shared", None),
        ("deepseek_v3", {"first_k_dense_replace": 1, "moe_layer_freq": 2}, "layers", [2, 4]),
        ("deepseek_v2", {"norm_topk_prob": True}, "renormalize", None),
        ("deepseek_v4", {"norm_topk_prob": False, "n_group": 4}, "renormalize", EPSILON),
        ("deepseek_v4", {"scoring_func": "sigmoid"}, "score", "sigmoid"),
        (
            "deepseek_v4",
            {"mlp_layer_types": ["moe", "hash_moe", "moe", "moe", "moe"]},
            "layers",
            [0, 2, 3, 4],
        ),
        ("mixtral", {"norm_topk_prob": False}, "renormalize", True),
        ("mixtral", {"hidden_act": "gelu_pytorch_tanh"}, "activation", "geglu"),
        ("llama4", {"moe_layers": [0, 4]}, "layers", [0, 4]),
        ("lfm2_moe", {"use_expert_bias": False}, "select_bias", None),
        ("ernie4_5_moe", {"moe_norm_min": 1e-6}, "renormalize", {"floor": 1e-6}),
        ("nemotron_nano", {"layers_block_type": ["moe", "mamba", "moe"]}, "layers", [0, 2]),
    ],
)
def test_keys_change_only_what_the_family_reads(imported, family, keys, field, expected):
    kernel = first_kernel(imported(changed(family, **keys)))
    assert (kernel | kernel["router"]).get(field) == expected


@pytest.mark.parametrize(
    ("config", "words"),
    [
        (changed("nemotron_super"), ["latent width 32", "projected down from 64", "relu2, intermediate 128"]),
        (changed("kimi_k3"), ["latent RMS norm", "situ, intermediate 192"]),
        (changed("gemma4"), ["router_x", "dense MLP"]),
        (changed("deepseek_v4"), ["tid2eid"]),
        (changed("deepseek_v2", norm_topk_prob=True), ["norm_topk_prob", "not used"]),
        (QWEN | {"quantization_config": FP8 | {"scale_fmt": "ue8m0"}}, ["widen them"]),
        (changed("glm5_next"), ["hyper-connection"]),
    ],
)
def test_the_comment_says_what_is_left_to_the_engine(imported, config, words):
    comment = comment_of(imported(config))
    assert [word for word in words if word not in comment] == []


@pytest.mark.sanitize
@pytest.mark.parametrize(
    ("config", "words"),
    [
        (QWEN | {"model_type": "longcat_flash"}, ["longcat_flash", "LongCat"]),
        (QWEN | {"model_type": "phimoe"}, ["phimoe", "sparsemixer"]),
        (QWEN | {"model_type": "brand_new_moe"}, ["brand_new_moe", "unknown"]),
        (changed("llama4", model_type="other_text"), ["other_text", "llama4", "unknown"]),
        ({"model_type": "llama", "hidden_size": 64}, ["llama", "dense"]),
        (changed("gemma4", enable_moe_block=False, num_experts=None), ["gemma4", "dense"]),
        (changed("nemotron_nano", hybrid_override_pattern="M-*-M"), ["nemotron_h", "dense"]),
        (changed("granitemoehybrid", num_local_experts=0), ["granitemoehybrid", "dense"]),
        ({}, ["model_type is missing"]),
        (QWEN | {"hidden_size": None}, ["hidden_size is missing"]),
        (QWEN | {"moe_intermediate_size": None}, ["moe_intermediate_size is missing"]),
        (QWEN | {"hidden_size": 64.5}, ["hidden_size is 64.5"]),
        (QWEN | {"hidden_size": "64"}, ['hidden_size is "64"']),
        (QWEN | {"num_hidden_layers": 10**30}, ["num_hidden_layers", "1024"]),
        (QWEN | {"num_local_experts": 8}, ["num_experts and num_local_experts"]),
        (QWEN | {"num_experts_per_tok": 17}, ["k", "17"]),
        (QWEN | {"decoder_sparse_step": 0}, ["decoder_sparse_step"]),
        (QWEN | {"hidden_act": "gelu"}, ['hidden_act is "gelu"']),
        (QWEN | {"dtype": "int8"}, ["int8", "--format"]),
        ({"model_type": "new_omni", "brain": {"text_config": QWEN}}, ["brain.text_config.num_experts"]),
        (QWEN | {"quantization_config": {"quant_method": "fp8"}}, ["weight_block_size", "--format"]),
        (changed("deepseek_v3", routed_scaling_factor=float("inf")), ["routed_scaling_factor"]),
        (changed("deepseek_v3", n_group=5), ["groups"]),
        (changed("deepseek_v2", topk_method="noaux_tc"), ["topk_method"]),
        (changed("hunyuan_v1_moe", moe_topk=[4, 4]), ["moe_topk", "layer 2"]),
        (changed("kimi_k3", activation_situ_beta=3), ["text_config.activation_situ_beta"]),
        (changed("minimax_m3", swiglu_alpha=1.0), ["swiglu_alpha"]),
        (changed("ernie4_5_moe", use_bias=True), ["use_bias"]),
        (b"", ["FILE:1:", "JSON"]),
        (b"null", ["JSON object"]),
        (b"[1, 2]", ["JSON object"]),
        (b'{\n"a": 1,\n"b" 2}', ["FILE:3:"]),
        (as_text(QWEN).encode()[:100], ["JSON"]),
        (as_text(QWEN).encode() * 2, ["more text"]),
        (as_text(QWEN).encode("utf-16"), ["UTF-8"]),
        (b'{"a":' * 1000, ["nesting", "64"]),
        (b"[" + b"{}," * 300_000 + b"{}]", ["limit"]),
    ],
    ids=lambda value: "-".join(value) if isinstance(value, list) else "",
)
def test_refusals_name_the_cause(imported, config, words):
    error = imported(config, status=2)
    assert error.startswith("FILE:")
    assert [word for word in words if word not in error] == [], error


def test_a_format_that_cannot_serve_is_refused(imported):
    assert "q4_k" in imported(QWEN, "--format", "q4_k_m", status=2).split("formats are")[1]
    assert "256" in imported(QWEN, "--format", "q4_k", status=2)


@pytest.mark.parametrize("family", ["deepseek_v4", "step3p7", "nemotron_super"])
def test_no_text_of_the_file_reaches_the_spec(wavesmith, imported, tmp_path, family):
    code = '\n]]"} os.exit(7) --[[ */ #error EVIL %s%n \x1b[2J'
    config = FAMILIES[family][0].get("text_config", FAMILIES[family][0])
    path, clean = tmp_path / "EVIL\nerror().json", imported(config)
    unread = ["_name_or_path", "architectures", code]
    read = ["model_type", "hidden_size", "num_experts_per_tok", "scoring_func", "dtype", "expert_dtype"]
    schemes = [{"scale_fmt": code}, {"ignored_layers": ["experts" + code]}, {code: 1}, {"quant_method": code}]

    def run(keys, status):
        path.write_text(json.dumps(config | keys))
        return wavesmith("import", path, status=status)

    assert kernels_of(clean)
    assert [run({key: code}, 0).stdout for key in unread] == [clean] * len(unread)
    for keys in [{key: code} for key in read] + [{"quantization_config": FP8 | keys} for keys in schemes]:
        done = run(keys, 2)
        assert done.stdout == "" and "\x1b" not in done.stderr and "#error EVIL %s%n ?[2J" in done.stderr


def test_usage_and_missing_files(wavesmith, tmp_path):
    assert "--format" in wavesmith("import", "--help").stdout
    wavesmith("import", status=2)
    for path in tmp_path / "no.json", tmp_path / "no.gguf", tmp_path:
        assert str(path) in wavesmith("import", path, status=2).stderr


def test_a_file_of_weights_points_to_the_config(wavesmith, tmp_path):
    weights = tmp_path / "model-00001-of-00016.safetensors"
    weights.write_bytes(bytes(64))
    assert "name the model's config.json" in wavesmith("import", weights, status=2).stderr
