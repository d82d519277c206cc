return { values = 1, bytes = 4, align = 4, plain = true }
