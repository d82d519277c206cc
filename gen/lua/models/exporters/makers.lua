-- The schemes that model makers publish in: FP8, and gpt-oss's MXFP4.
local Record = require "models.exporters.record"
local schemes = require "models.schemes"

local makers = {}

local function record_of(source, known, read)
  local record = Record.new(source, "dequantize expert_dtype " .. known, "parts")
  record.default, record.original = Record.choice(read), true
  return record
end

function makers.fp8(source)
  return record_of(source, "fmt scale_fmt weight_block_size", function()
    schemes.require(source, "fmt", "e4m3", "e4m3fn", "float8_e4m3fn", "fp8_e4m3")
    schemes.require(source, "scale_fmt", "ue8m0", "e8m0", "float", "float32")
    if source:raw("weight_block_size") then
      return schemes.fp8_in_blocks(source, "weight_block_size", source:text("scale_fmt", ""):find("e8m0"))
    elseif not source:raw("activation_scheme") then
      source:refuse("%s is missing, so the file does not say which FP8 this is. Name it with --format",
        source:name("weight_block_size"))
    end
    return schemes.fp8_channel
  end)
end

function makers.fbgemm_fp8(source)
  return record_of(source, "", function() return schemes.fp8_channel end)
end

function makers.mxfp4(source)
  return record_of(source, "", function() return schemes.mxfp4 end)
end

return makers
