-- gfx908 and gfx90a. Modelled. Their slower matrix unit hides the decoding of 48 tokens, so a wider tile pays late.
local cdna = require "matmul.schedules.cdna"

local layer = { table.unpack(cdna.layer) }
layer[4] = { name = "prefill_48", m = 48, per_expert = 256 }

return require("kernel.sizes").merged(cdna, { layer = layer })
