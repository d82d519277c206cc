return require("matmul").tunables(require "gemm.plan")
