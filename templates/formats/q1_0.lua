return { values = 128, bytes = 18, align = 2, ggml = 41 }
