return { values = 256, bytes = 176, align = 16, ggml = 13 }
