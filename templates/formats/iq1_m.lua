return { values = 256, bytes = 56, align = 8, ggml = 29 }
