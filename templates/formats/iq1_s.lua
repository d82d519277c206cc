return { values = 256, bytes = 50, align = 2, ggml = 19 }
