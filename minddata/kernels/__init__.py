"""Arrays in, arrays out. Images are (..., H, W, C), or (H, W)."""

import os

import cv2

if hasattr(os, "register_at_fork"):
    # OpenCV's threads stay behind in a fork, and a child that turned to them could wait for ever.
    # Unlike 1, 0 leaves their locks alone.
    os.register_at_fork(after_in_child=lambda: cv2.setNumThreads(0))
