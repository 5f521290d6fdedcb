"""Milliseconds per call of one library on the model-input operators.

    python operators.py {minddata,openvino,tensorflow,opencv4,skimage}

  nv12    8 NV12 1080p frames -> RGB -> 224x224 -> mean, scale -> float32 NCHW
  bgr     32 BGR 640x480 uint8 frames -> RGB -> 224x224 -> mean, scale -> float32 NCHW
  norm    32 RGB 224x224 uint8 frames -> mean, scale -> float32 NCHW
  boxes   CropAndResize, 256 boxes of 64x64 from 4 float32 images of 600x800x3
  halves  the same from float16 images
  space   BatchToSpaceND of float32 (64, 64, 64, 32), block 2x2
  hog     HOG of one 640x480 grey image, 8-pixel cells, 16-pixel blocks, 9 bins
  tiny    the same of one 32x32 image
OpenCV 4 and scikit-image vote differently from our HOG, so they compare in time only.
"""

import json
import os
import statistics
import sys
import time

import numpy as np

MEAN = [123.675, 116.28, 103.53]
STD = [58.395, 57.12, 57.375]
rng = np.random.default_rng(0)
NV12 = rng.integers(0, 256, (8, 1620, 1920, 1), np.uint8)
BGR = rng.integers(0, 256, (32, 480, 640, 3), np.uint8)
RGB = rng.integers(0, 256, (32, 224, 224, 3), np.uint8)
IMAGES = rng.random((4, 600, 800, 3), np.float32)
HALVES = IMAGES.astype(np.float16)
BOXES = np.sort(rng.random((256, 2, 2), np.float32), axis=1).reshape(256, 4)
BOX_INDEX = rng.integers(0, 4, 256).astype(np.int32)
BLOCKS = rng.random((64, 64, 64, 32), np.float32)
GREY = rng.integers(0, 256, (480, 640), np.uint8)
TINY = GREY[:32, :32].copy()


def describe(ppp, api, layout, u8, f32, frames):
    """The same steps for either PrePostProcessor."""
    tensor = ppp.input().tensor().set_element_type(u8).set_layout(layout("NHWC"))
    steps = ppp.input().preprocess()
    if frames is not RGB:
        is_nv12 = frames is NV12
        color = api.ColorFormat.NV12_SINGLE_PLANE if is_nv12 else api.ColorFormat.BGR
        size = (1080, 1920) if is_nv12 else (480, 640)
        tensor.set_color_format(color).set_spatial_static_shape(*size)
        steps.convert_color(api.ColorFormat.RGB).resize(api.ResizeAlgorithm.RESIZE_LINEAR)
    steps.convert_element_type(f32).mean(MEAN).scale(STD)
    ppp.input().model().set_layout(layout("NCHW"))
    return ppp.build()


def minddata():
    import minddata as md
    from minddata import preprocess, vision

    def job(frames):
        port = preprocess.Port("x", "float32", (len(frames), 3, 224, 224))
        ppp = preprocess.PrePostProcessor(preprocess.Model(inputs=[port], outputs=[port]))
        model = describe(ppp, preprocess, md.Layout, "uint8", "float32", frames)
        return lambda: model(frames)

    crop = vision.CropAndResize((64, 64))
    space = vision.BatchToSpaceND((2, 2), ((0, 0), (0, 0)))
    hog = vision.HOG()
    return {
        "nv12": job(NV12),
        "bgr": job(BGR),
        "norm": job(RGB),
        "boxes": lambda: crop(IMAGES, BOXES, BOX_INDEX),
        "halves": lambda: crop(HALVES, BOXES, BOX_INDEX),
        "space": lambda: space(BLOCKS),
        "hog": lambda: hog(GREY),
        "tiny": lambda: hog(TINY),
    }


def openvino():
    os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
    import openvino as ov
    from openvino import opset13, preprocess

    def job(frames):
        x = opset13.parameter([len(frames), 3, 224, 224], np.float32)
        ppp = preprocess.PrePostProcessor(ov.Model([opset13.result(x)], [x]))
        model = describe(ppp, preprocess, ov.Layout, ov.Type.u8, ov.Type.f32, frames)
        request = ov.compile_model(
            model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"}
        ).create_infer_request()
        return lambda: request.infer([frames], share_inputs=True, share_outputs=True)

    return {"nv12": job(NV12), "bgr": job(BGR), "norm": job(RGB)}


def tensorflow():
    import tensorflow as tf

    images, halves, blocks = map(tf.constant, (IMAGES, HALVES, BLOCKS))
    return {
        "boxes": lambda: tf.image.crop_and_resize(images, BOXES, BOX_INDEX, (64, 64)),
        "halves": lambda: tf.image.crop_and_resize(halves, BOXES, BOX_INDEX, (64, 64)),
        "space": lambda: tf.batch_to_space(blocks, (2, 2), ((0, 0), (0, 0))),
    }


def opencv4():
    import cv2

    hog, tiny = (
        cv2.HOGDescriptor(size, (16, 16), (8, 8), (8, 8), 9) for size in ((640, 480), (32, 32))
    )
    return {"hog": lambda: hog.compute(GREY), "tiny": lambda: tiny.compute(TINY)}


def skimage():
    from skimage.feature import hog

    return {"hog": lambda: hog(GREY, 9, (8, 8), (2, 2))}


def milliseconds(call):
    call()
    times = []
    for _ in range(15):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return round(statistics.median(times) * 1e3, 3)


if __name__ == "__main__":
    libraries = {f.__name__: f for f in (minddata, openvino, tensorflow, opencv4, skimage)}
    print(json.dumps({job: milliseconds(call) for job, call in libraries[sys.argv[1]]().items()}))
