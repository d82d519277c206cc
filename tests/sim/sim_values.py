"""Number formats by their definitions."""

import numpy as np


def fp8_values(chip):
    """The value of each E4M3 code in the chip's own encoding."""
    fnuz = chip == "gfx942"
    codes = np.arange(256)
    exponent, fraction = codes >> 3 & 15, (codes & 7) / 8
    size = np.where(exponent == 0, 2 * fraction, 1 + fraction) * 2.0 ** (exponent - (8 if fnuz else 7))
    values = np.where(codes & 0x80, -size, size)
    values[[0x80] if fnuz else [0x7F, 0xFF]] = np.nan
    return values
