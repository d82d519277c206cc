"""`import` of config.json files."""

import json
import resource

import pytest
from model_families import EPSILON, FAMILIES, SOFTMAX, V3, formats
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


@pytest.mark.sanitize
@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_has_its_rule(imported, family):
    config, expected = FAMILIES[family]
    kernels = kernels_of(imported(config))
    assert list(kernels.values()) == expected
    names = [f"layer_{kernel['layers'][0]}" for kernel in expected]
    assert list(kernels) == (names if len(names) > 1 else ["layer"])


def test_every_family_builds(imported, wavesmith, tmp_path):
    for family, (config, _) in FAMILIES.items():
        imported(config, "-o", tmp_path / f"{family}.lua")
        wavesmith("build", tmp_path / f"{family}.lua", "-o", tmp_path / family, "--target", "jit")
        assert (tmp_path / family / f"{family}.wsb").is_file()


# hidden, intermediate, format, shared width, number of layers, and the router of the last kernel
REAL = {
    "DeepSeek-V3": (7168, 2048, "fp8_block", 2048, 58, 256, 8, {**V3, "scale": 2.5, "groups": {"count": 8, "keep": 4, "score": "top2"}}),
    "DeepSeek-V4-Flash": (4096, 2048, "mxfp4", 2048, 40, 256, 6, {**V3, "score": "sqrt_softplus", "scale": 1.5}),
    "Gemma-4-26B-A4B": (2816, 704, "bf16", None, 30, 128, 8, {**SOFTMAX, "hidden": 2816}),
    "Llama-4-Scout": (5120, 8192, "bf16", 8192, 48, 16, 1, {"score": "sigmoid"}),
    "Mixtral-8x7B": (4096, 14336, "bf16", None, 32, 8, 2, SOFTMAX),
    "Nemotron-3-Nano-30B-A3B": (2688, 1856, "bf16", 3712, 23, 128, 6, {**V3, "scale": 2.5}),
    "Qwen3-30B-A3B": (2048, 768, "bf16", None, 48, 128, 8, SOFTMAX),
    "Qwen3.5-35B-A3B": (2048, 512, "bf16", 512, 40, 256, 8, SOFTMAX),
    "gpt-oss-20b": (2880, 2880, "mxfp4", None, 24, 32, 4, {**SOFTMAX, "logit_bias": True}),
}  # fmt: skip


def test_real_configs_import_and_build(wavesmith, shared, tmp_path):
    paths = sorted((shared / "configs").glob("*.json"))
    assert {path.stem for path in paths} >= set(REAL)
    for path in paths:
        spec = tmp_path / f"{path.stem}.lua"
        wavesmith("import", path, "-o", spec)
        target = "gfx1100" if path.stem == "Qwen3-30B-A3B" else "jit"
        wavesmith("build", spec, "-o", tmp_path / "out" / path.stem, "--target", target)
    assert list((tmp_path / "out").glob("*/gfx1100/*.hsaco"))
    for name, (*sizes, experts, k, router) in REAL.items():
        *_, last = kernels_of((tmp_path / f"{name}.lua").read_text()).values()
        width = last.get("shared", {}).get("intermediate")
        assert [
            last["hidden"],
            last["intermediate"],
            last["formats"]["down"],
            width,
            len(last["layers"]),
        ] == sizes
        assert last["router"] == {"experts": experts, "k": k, **router}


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
        QWEN | {"hidden_size": 64.0, "num_local_experts": 16},
        as_text(QWEN | {"_name_or_path": "通义千问 é"}, ensure_ascii=False, sort_keys=True).encode(),
    ],
    ids=["bom-crlf", "null", "infinity", "wrapped", "bare-wrapper", "float-and-alias", "utf8-sorted"],
)
def test_a_config_as_people_save_it_gives_the_same_spec(imported, saved):
    assert imported(saved) == imported(QWEN)


def test_a_config_comes_through_a_pipe(imported, wavesmith):
    assert wavesmith("import", "/dev/stdin", input=as_text(QWEN)).stdout == imported(QWEN)


@pytest.mark.parametrize(
    ("keys", "options", "routed", "shared"),
    [
        ({"torch_dtype": "float16"}, [], "f16", "f16"),
        ({"dtype": "float32", "torch_dtype": "bfloat16"}, [], "f32", "f32"),
        ({"quantization_config": FP8, "dtype": "float16"}, [], "fp8_block", "fp8_block"),
        ({"quantization_config": FP8, "expert_dtype": "fp4"}, [], "mxfp4", "fp8_block"),
        ({"quantization_config": {"quant_method": "mxfp4"}}, [], "mxfp4", "mxfp4"),
        ({"quantization_config": {"quant_method": "awq"}}, ["--format", "Q8_0"], "q8_0", "q8_0"),
    ],
)
def test_formats_follow_the_file_at_either_level(imported, keys, options, routed, shared):
    for config in changed("kimi_k2", **keys), FAMILIES["kimi_k2"][0] | keys:
        spec = imported(config, *options)
        kernel = first_kernel(spec)
        assert kernel["formats"] == {**formats(routed), "router": "f32"}
        assert kernel["shared"]["formats"] == formats(shared)
        assert ("ggml's layout" in comment_of(spec)) == (routed == "mxfp4")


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
        (QWEN | {"quantization_config": FP8 | {"ignored_layers": ["1.mlp.experts"]}}, ["unquantised"]),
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
        (QWEN | {"quantization_config": {"quant_method": "gptq"}}, ["gptq", "--format"]),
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
def test_no_text_of_the_file_reaches_the_spec(wavesmith, tmp_path, family):
    code = '\n]]"} os.exit(7) --[[ */ #error EVIL %s%n \x1b[2J'
    config = FAMILIES[family][0].get("text_config", FAMILIES[family][0])
    path = tmp_path / "EVIL\nerror().json"
    others = ["_name_or_path", "architectures", "hidden_act", "scoring_func", "dtype", "expert_dtype", code]
    cases = [{key: code} for key in [*config, *others]]
    cases.append({"quantization_config": FP8 | {"scale_fmt": code, "ignored_layers": ["experts" + code]}})
    for case in cases:
        path.write_text(json.dumps(config | case))
        done = wavesmith("import", path, status=None)
        assert done.returncode in (0, 2) and "EVIL" not in done.stdout and "\x1b" not in done.stderr
        assert done.returncode == 2 or kernels_of(done.stdout)


def test_a_failed_import_leaves_the_old_spec(imported, wavesmith, tmp_path):
    spec, config = tmp_path / "out" / "old.lua", tmp_path / "config.json"
    spec.parent.mkdir()
    spec.write_text("-- mine\n")
    config.write_text(as_text(QWEN))
    imported(QWEN | {"num_experts_per_tok": 17}, "-o", spec, status=2)
    wavesmith(
        "import",
        config,
        "-o",
        spec,
        status=4,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (99, 99)),
    )
    assert spec.read_text() == "-- mine\n" and list(spec.parent.iterdir()) == [spec]
    wavesmith("import", config, "-o", config, status=2)
    assert imported(config.read_bytes(), "-o", spec) == "" and spec.read_text() == imported(QWEN)


def test_usage_and_missing_files(wavesmith, tmp_path):
    assert "--format" in wavesmith("import", "--help").stdout
    wavesmith("import", status=2)
    for path in tmp_path / "no.json", tmp_path / "no.gguf", tmp_path:
        assert str(path) in wavesmith("import", path, status=2).stderr


def test_a_folder_or_safetensors_points_to_the_config(wavesmith, tmp_path):
    weights = tmp_path / "model-00001-of-00016.safetensors"
    weights.write_bytes(bytes(64))
    for path in tmp_path, weights:
        assert "name the model's config.json" in wavesmith("import", path, status=2).stderr
