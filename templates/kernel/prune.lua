-- Drops the declarations that no entry point reaches, so that a source holds only what its kernels use.

-- Splits text into top-level items, each { text, name }: a declaration with the comment above it, or with no name a
-- directive, a heading or a blank line.
local function items_of(text)
  local items, lines, depth, code = {}, {}, 0, ""
  local function close(name)
    items[#items + 1] = { text = table.concat(lines, "\n"), code = code, name = name }
    lines, code = {}, ""
  end
  for line in text:gmatch("(.-)\n") do
    lines[#lines + 1] = line
    local bare = line:gsub('"[^"]*"', ""):gsub("%s*//.*", "")
    if code == "" and (line == "" or line:find("^#")) then
      code = bare:find("^#define") and "" or bare
      close()
    elseif bare ~= "" then
      code = code .. bare .. "\n"
      depth = depth + select(2, bare:gsub("{", "")) - select(2, bare:gsub("}", ""))
      if depth == 0 and bare:find("[;}]$") then
        local head = code:gsub("^template *%b<>", ""):gsub("__align__%b()", ""):gsub(" *__attribute__%b()", "")
        close(head:match("^typedef.-(ws_[%w_]+)[^%w_]*;") or head:match("^[^(]*struct [^{]-(ws_[%w_]+)")
          or head:match("([wW][sS]_[%w_]+) *[(=[]") or head:match("(ws_[%w_]+)<"))
      end
    end
  end
  return items
end

-- `library` is declarations, and `roots` the text that uses them.
return function(library, roots)
  local items, declarations, used = items_of(library), {}, {}
  for _, item in ipairs(items) do
    if item.name then
      declarations[item.name] = (declarations[item.name] or "") .. item.code
    else
      roots = roots .. item.code
    end
  end
  local function reach(code)
    for name in code:gmatch("[wW][sS]_[%w_]+") do
      if not used[name] then
        used[name] = true
        reach(declarations[name] or "")
      end
    end
  end
  reach(roots:gsub("//[^\n]*", "") .. " ws_lds")

  local kept = {}
  for _, item in ipairs(items) do
    if not item.name or used[item.name] then kept[#kept + 1] = item.text end
  end
  local text = (table.concat(kept, "\n") .. "\n"):gsub("\n\n\n+", "\n\n")
  return (text:gsub("#if[^\n]*\n+#else\n+#endif\n", ""):gsub("\n\n\n+", "\n\n"))
end
