return { values = 256, bytes = 66, align = 2, ggml = 35 }
