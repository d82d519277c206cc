return { values = 256, bytes = 84, align = 4, ggml = 10 }
