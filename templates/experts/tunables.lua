return require("matmul").tunables(require "experts.plan")
