return require("core.operation")("experts")
