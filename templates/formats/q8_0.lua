return { values = 32, bytes = 34, align = 2, ggml = 8 }
