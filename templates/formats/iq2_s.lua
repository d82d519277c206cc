return { values = 256, bytes = 82, align = 2, ggml = 22 }
