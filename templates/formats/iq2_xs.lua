return { values = 256, bytes = 74, align = 2, ggml = 17 }
