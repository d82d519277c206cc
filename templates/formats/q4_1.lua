return { values = 32, bytes = 20, align = 4, ggml = 3 }
