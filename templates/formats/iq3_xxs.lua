return { values = 256, bytes = 98, align = 2, ggml = 18 }
