return require("matmul").tunables(require "moe.plan")
