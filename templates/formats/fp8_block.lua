return { values = 1, bytes = 1, align = 1 }
