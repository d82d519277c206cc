return { values = 256, bytes = 110, align = 2, ggml = 21 }
