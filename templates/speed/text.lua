-- The model's results, for people.
local HEADING = "    %-30s %10s %6s  %-10s %5s %5s %5s %6s"

local function launch_line(launch)
  return ("      %-28s %10.1f %6s  %-10s %5s %5s %5d %6d"):format(
    launch.symbol, launch.us, "", launch.bound, launch.tile_tokens and ("%d"):format(launch.tile_tokens) or "-",
    launch.multiply_adds > 0 and ("%.0f"):format(launch.loop.rate) or "-", launch.waves, launch.spills)
end

return function(model)
  local card = model.card
  local lines = { ("Modelled, and not measured, for the %s (%s)"):format(card.product, card.chip) }
  for _, kernel in ipairs(model.kernels) do
    lines[#lines + 1] = ('\n  "%s"'):format(kernel.name)
    lines[#lines + 1] = HEADING:format("tokens: variant", "us", "share", "bound by", "tile", "rate", "waves", "spills")
    for _, call in ipairs(kernel.calls) do
      lines[#lines + 1] = ("    %-30s %10.1f %5.0f%%  of the %s limit"):format(
        ("%d: %s"):format(call.tokens, call.variant), call.us, 100 * call.share, call.limit)
      for _, launch in ipairs(call.launches) do lines[#lines + 1] = launch_line(launch) end
    end
  end
  return table.concat(lines, "\n")
end
