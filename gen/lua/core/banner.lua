-- The comment on top of a source: all that a program needs to compile and launch it without the runtime.
local canonical = require "core.canonical"
local rules = require "core.rules"

local WIDTH = 104
local words = {}

-- Breaks a list after its commas, into comment lines that start with `indent`.
function words.wrap(indent, text)
  local lines = {}
  for piece in text:gmatch("[^,]+,?") do
    local joined = lines[1] and lines[#lines] .. piece
    if joined and #joined <= WIDTH then
      lines[#lines] = joined
    else
      lines[#lines + 1] = "//" .. indent .. piece:gsub("^ ", "")
    end
  end
  return table.concat(lines, "\n")
end

function words.condition(variant)
  local first, last = variant.min_tokens or 1, variant.max_tokens
  local text = last and ("%d to %d tokens"):format(first, last) or ("%d or more tokens"):format(first)
  for name, bytes in pairs(variant.align or {}) do text = ("%s, %s aligned to %d"):format(text, name, bytes) end
  for name, bytes in pairs(variant.ends or {}) do
    text = ("%s, %s starting and ending at a multiple of %d"):format(text, name, bytes)
  end
  return text
end

function words.grid(step)
  local axes = {}
  for index, rule in ipairs(step.grid) do axes[index] = rules.text(rule) end
  return table.concat(axes, ", ")
end

local function argument(arg)
  local text = arg.data or arg.scalar
    or arg.row_stride and arg.row_stride .. " row stride"
    or arg.expert_stride and arg.expert_stride .. " expert stride"
    or arg.scratch and "scratch + " .. rules.text(arg.scratch)
    or rules.text(arg.value)
  return arg.name and arg.name ~= text and arg.name .. " = " .. text or text
end

function words.arguments(step)
  local list = {}
  for index, arg in ipairs(step.args) do list[index] = argument(arg) end
  return table.concat(list, ", ")
end

return function(kernel, target, variants)
  return render("core/banner.hip.in", {
    kernel = kernel, target = target, variants = variants, words = words, rule = rules.text,
    config = canonical(kernel.config):sub(3, -3), describe = require("core.tensors").describe,
  })
end
