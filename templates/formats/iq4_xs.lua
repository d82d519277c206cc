return { values = 256, bytes = 136, align = 8, ggml = 23 }
