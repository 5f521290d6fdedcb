"""OpenCV spreads a large image over a pool of its own, whose threads a fork leaves behind."""

import subprocess
import sys

import pytest

SCRIPT = """
import os, signal, sys, threading
import cv2, numpy as np
import minddata as ds
from minddata import vision

cv2.setNumThreads(4)
image = np.random.default_rng(0).integers(0, 256, (400, 600, 3), np.uint8)
resize = vision.Resize(500)
expected = resize(image)
data = ds.NumpySlicesDataset({"image": [image] * 2}).map(resize)

def check():
    assert (resize(image) == expected).all()
    for (result,) in data.create_tuple_iterator(num_epochs=1, output_numpy=True):
        assert (result == expected).all()

def keep_busy():
    while not is_done.is_set():
        resize(image)

check()
is_done = threading.Event()
threading.Thread(target=keep_busy).start()
try:
    for _ in range(int(sys.argv[1])):
        if not (child := os.fork()):
            signal.alarm(20)
            assert cv2.getNumThreads() == 1  # the hang itself comes only once in 60 forks
            check()
            os._exit(0)
        assert os.waitpid(child, 0)[1] == 0
finally:
    is_done.set()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere, OpenCV has other pools")
def test_a_fork_while_opencv_is_at_work():
    subprocess.run([sys.executable, "-c", SCRIPT, "20"], check=True, timeout=120)
