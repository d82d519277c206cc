std = "lua54"
read_globals = { "render", "template_names" }
exclude_files = { "build", ".tools", ".venv" }
local spec = { read_globals = { "targets", "router", "gemm", "experts", "moe" } }
files["specs"], files["examples"], files["tests/runtime/stored"] = spec, spec, spec
