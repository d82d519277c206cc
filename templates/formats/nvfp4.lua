return { values = 64, bytes = 36, align = 4, ggml = 40 }
