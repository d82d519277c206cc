-- The ways in which safetensors checkpoints store a matrix that a kernel can read. A scheme has:
--
-- format        the spec's, with `group`, `zeros` and `scale_dtype` for int4_packed
-- bits, codes   of a value, and the safetensors types that may hold them
-- scales        the types that the scales may have; `rows` and `columns` of the matrix share one
-- parts         the other tensors that it must have (true) or may have (false)
-- note          how to get from the checkpoint's tensors to the kernel's
local Source = require "models.source"

local schemes = {}

local function set(words)
  local found = {}
  for word in words:gmatch("%S+") do
    found[word] = true
  end
  return found
end

local function with(base, more)
  return setmetatable(more, { __index = base })
end

-- `what` says what the file has.
function schemes.refuse(source, what, ...)
  source:refuse("%s, which no kernel reads. Convert the weights, and name their format with --format", what:format(...))
end

function schemes.refuse_key(source, name)
  schemes.refuse(source, "%s is %s", source:name(name), Source.show(source:raw(name)))
end

-- Refuses the key unless it is absent or has one of the values. Case does not count.
function schemes.require(source, name, ...)
  local value = source:raw(name)
  for _, allowed in ipairs { ... } do
    if value == nil or allowed == (type(value) == "string" and value:lower() or value) then
      return
    end
  end
  schemes.refuse_key(source, name)
end

-- Two schemes with one name give the same spec.
function schemes.name(scheme)
  if not scheme then
    return "unquantised"
  end
  local group = scheme.group and " in groups of " .. scheme.group or ""
  return scheme.format .. group .. (scheme.zeros and " with zeros" or "")
end

local fp8 = { bits = 8, codes = set "F8_E4M3", scales = set "F32 BF16 F16 F8_E8M0 U8", parts = {} }
local fp4 = { bits = 4, codes = set "U8 I8 F4 F4_E2M1", rows = 1, parts = {} }

schemes.fp8_block = with(fp8, {
  format = "fp8_block", rows = 128, columns = 128,
  note = "The scales of fp8_block are the checkpoint's weight_scale_inv or weight_scale, as f32. Where it holds bytes "
    .. "e, widen them to 2^(e - 127) when loading.",
})

schemes.fp8_channel = with(fp8, {
  format = "fp8_channel", rows = 1, per_tensor = true,
  note = "The scales of fp8_channel are the checkpoint's weight_scale, as f32. Where it has one for a whole matrix, "
    .. "repeat it for each row when loading.",
})

schemes.mxfp4 = with(fp4, {
  format = "mxfp4_planar", columns = 32, scales = set "U8 F8_E8M0",
  note = "mxfp4_planar takes the checkpoint's codes and scale bytes as they lie.",
})

schemes.nvfp4 = with(fp4, {
  format = "nvfp4_planar", columns = 16, scales = set "F8_E4M3 U8", parts = { global = true },
  note = "nvfp4_planar takes the checkpoint's codes and weight_scale as they lie. M_global is its weight_scale_2, or "
    .. "1 / weight_global_scale where it has that. No input scale is needed.",
})

-- FP8 whose scales are powers of two, in blocks that no kernel has. bf16 holds each such value exactly, which is
-- cheap enough for a shared expert. For a routed one, `refuse` is called.
function schemes.fp8_as_bf16(refuse)
  return with(fp8, {
    format = "bf16", refuse_if_routed = refuse,
    note = "The checkpoint has the shared expert in FP8, in small blocks with scales that are powers of two. Decode it "
      .. "to bf16 when loading, which loses nothing.",
  })
end

-- `name` is the key of the block's sides.
function schemes.fp8_in_blocks(source, name, powers_of_two)
  local block = source:raw(name)
  if type(block) == "table" and #block == 2 and block[1] == 128 and block[2] == 128 then
    return schemes.fp8_block
  end
  local function refuse()
    schemes.refuse(source, "%s gives FP8 in blocks other than [128, 128]", source:name(name))
  end
  return powers_of_two and schemes.fp8_as_bf16(refuse) or refuse()
end

local REORDERED = " Reorder them when loading, which loses nothing: a row of M holds one output's codes, two to a byte "
  .. "with the even column in the low half, and M_scale and M_zero hold one output's groups in a row."
local GPTQ = "GPTQ packs eight inputs' codes into each word of qweight [columns / 8, rows], lowest bits first."

local packings = {
  awq = {
    codes_name = "qweight", parts = { zero = false },
    note = "AWQ packs eight outputs' codes into each word of qweight [columns, rows / 8], and their zeros likewise "
      .. "into qzeros, in the order 0, 2, 4, 6, 1, 3, 5, 7 from the lowest bits." .. REORDERED,
  },
  gptq = {
    codes_name = "qweight", parts = { zero = false, order = false },
    note = GPTQ .. REORDERED, zeros_note = "qzeros packs eight outputs' zeros into a word, each less one: add the one.",
  },
  gptq_v2 = {
    codes_name = "qweight", parts = { zero = false, order = false },
    note = GPTQ .. REORDERED, zeros_note = "qzeros packs eight outputs' zeros into a word.",
  },
  compressed = {
    codes_name = "weight_packed", parts = {},
    note = "int4_packed takes the checkpoint's weight_packed, as bytes, and weight_scale as they lie.",
    zeros_note = "weight_zero_point packs eight rows' zeros into a word, lowest bits first. Unpack them to a byte each "
      .. "when loading.",
  },
}

-- `group_key` holds the values per scale, and `default_group` stands for an absent one.
function schemes.int4(source, packing, group_key, default_group, zeros, scale_dtype)
  local group = source:integer(group_key, default_group, -1)
  if group ~= 128 and group ~= 64 and group ~= 32 then
    schemes.refuse(source, "%s is %d, not 128, 64 or 32: that is a size of group", source:name(group_key), group)
  end
  return with(packings[packing], {
    format = "int4_packed", bits = 4, codes = set "I32", scales = set "F16 BF16", rows = 1, columns = group,
    group = group, zeros = zeros, scale_dtype = scale_dtype or "f16",
  })
end

return schemes
