return { values = 32, bytes = 17, align = 1, ggml = 39 }
