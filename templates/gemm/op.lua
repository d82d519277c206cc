return require("core.operation")("gemm")
