return require("core.operation")("router")
