return { values = 64, bytes = 18, align = 2, ggml = 42 }
