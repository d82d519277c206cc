return { values = 1, bytes = 2, align = 2, plain = true }
