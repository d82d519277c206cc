std = "lua54"
read_globals = { "render" }
exclude_files = { "build", ".tools", ".venv" }
files["specs"] = { read_globals = { "targets", "router", "gemm", "experts", "moe" } }
