-- The primitives that kernel bodies call. A part has a file per vendor, with the same names in each, a common
-- file that builds on those, or both.
local parts = {
  { name = "base", vendor = true, common = true },
  { name = "memory", vendor = true },
  { name = "types", vendor = true, common = true },
  { name = "lanes", vendor = true, common = true },
  { name = "exact", vendor = true },
  { name = "bytes", vendor = true, common = true },
  { name = "weights", vendor = true },
  { name = "maths", vendor = true, common = true },
}

-- `uses.f64` says that the kernel divides doubles.
return function(target, uses)
  local env = { target = target, uses = uses }
  local function folder(name, kind)
    local texts = {}
    for _, part in ipairs(parts) do
      if part[kind] then
        texts[#texts + 1] = render(("prelude/%s/%s.hip.in"):format(name, part.name), env)
      end
    end
    return table.concat(texts, "\n")
  end
  return render("prelude/prelude.hip.in", {
    target = target,
    amd = target.amd_flags and folder("amd", "vendor"),
    nvidia = target.nvidia_flags and folder("nvidia", "vendor"),
    common = folder("common", "common"),
  })
end
