"""Arrays in, arrays out. Images are (..., H, W, C), or (H, W)."""
