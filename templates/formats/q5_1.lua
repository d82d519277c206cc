return { values = 32, bytes = 24, align = 8, ggml = 7 }
