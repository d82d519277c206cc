-- The names that a spec's stem gives to files and to C.
local names = {}

-- A build's folder is on the include path, where a header of one of these names would hide the real one.
local taken_headers = {}
for name in ([[
  assert complex ctype errno fenv float inttypes iso646 limits locale math setjmp signal stdalign stdarg stdatomic
  stdbit stdbool stdckdint stddef stdint stdio stdlib stdnoreturn string tgmath threads time uchar wchar wctype
  alloca dirent dlfcn endian fcntl features malloc memory poll pthread sched stdc-predef strings syscall unistd
  cuda cuda_runtime windows wavesmith wavesmith_gen
]]):gmatch("%S+") do
  taken_headers[name] = true
end

function names.header(stem)
  return stem .. (taken_headers[stem:lower()] and "_kernels.h" or ".h")
end

local function hex(bytes)
  return (bytes:gsub(".", function(byte) return ("%02X"):format(byte:byte()) end))
end

-- What the spec's C names start with: its stem as an identifier, outside what C and the runtime reserve. A stem
-- whose letters are all outside ASCII would leave nothing, so its bytes are spelt out.
function names.prefix(stem)
  if not stem:find("[A-Za-z]") then stem = stem:gsub("[\128-\255]+", hex):gsub("^%u", "spec_%0") end
  local prefix = stem:gsub("[^A-Za-z0-9]+", "_")
  local reserved = not prefix:find("^[A-Za-z]") or (prefix .. "_"):lower():find("^ws_")
  return ((reserved and "spec_" .. prefix or prefix):gsub("__", "_"):gsub("_$", ""))
end

-- An identifier that no other stem gives, where "a-b" and "a_b" share a prefix.
function names.distinct(stem)
  local prefix = names.prefix(stem)
  return prefix == stem and prefix or prefix .. "_" .. hex(stem)
end

return names
