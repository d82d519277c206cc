return { values = 256, bytes = 54, align = 2, ggml = 34 }
