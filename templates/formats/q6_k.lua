return { values = 256, bytes = 210, align = 2, ggml = 14 }
