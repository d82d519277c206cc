std = "lua54"
read_globals = { "render", "template_names" }
exclude_files = { "build", ".tools", ".venv" }
local spec = { read_globals = { "targets", "router", "gemm", "experts", "moe" } }
for _, folder in ipairs { "specs", "examples", "tests/stored", "tests/runtime/stored" } do files[folder] = spec end
