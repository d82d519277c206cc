return { values = 32, bytes = 18, align = 2, ggml = 2 }
