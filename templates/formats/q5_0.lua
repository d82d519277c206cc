return { values = 32, bytes = 22, align = 2, ggml = 6 }
