return require("core.operation")("moe")
