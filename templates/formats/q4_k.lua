return { values = 256, bytes = 144, align = 16, ggml = 12 }
