"""Take NV12 video frames through a PrePostProcessor into an ONNX Runtime model.

    pip install onnx onnxruntime
    python pipelines/nv12_inference.py [--model MODEL.onnx] [--frames FILE --size 1280x720]

MODEL is a classifier with one float32 NCHW input of a fixed height and width, normalised as for
ImageNet. FILE is raw video, as from `ffmpeg -i clip.mp4 -pix_fmt nv12 -f rawvideo FILE`.
Without them, a tiny model that names the strongest colour sees red, green and blue frames.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
import onnxruntime

import minddata as ds
from minddata.preprocess import ColorFormat, Model, Port, PrePostProcessor, ResizeAlgorithm

MEAN = [123.675, 116.28, 103.53]
STD = [58.395, 57.12, 57.375]


def colour_classifier() -> bytes:
    from onnx import TensorProto, helper

    graph = helper.make_graph(
        [helper.make_node("ReduceMean", ["image"], ["scores"], axes=[2, 3], keepdims=0)],
        "strongest_colour",
        [helper.make_tensor_value_info("image", TensorProto.FLOAT, ["batch", 3, 224, 224])],
        [helper.make_tensor_value_info("scores", TensorProto.FLOAT, ["batch", 3])],
    )
    opsets = [helper.make_opsetid("", 13)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString()


def draw_frames(height: int, width: int, count: int = 12) -> np.ndarray:
    frames = []
    for number in range(count):
        rgb = np.full((height, width, 3), 40, np.uint8)
        rgb[..., number % 3] = 220
        i420 = cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_I420).ravel()
        luma, chroma = np.split(i420, [height * width])
        frames.append(np.concatenate([luma, chroma.reshape(2, -1).T.ravel()]))
    return np.concatenate(frames)


def as_model(session: onnxruntime.InferenceSession) -> Model:
    def port(node) -> Port:
        if node.type != "tensor(float)":
            raise ValueError(f"this recipe expects float32, and {node.name!r} is {node.type}")
        return Port(node.name, "float32", [n if isinstance(n, int) else None for n in node.shape])

    image, scores = port(session.get_inputs()[0]), port(session.get_outputs()[0])
    return Model([image], [scores], lambda batch: session.run([scores.name], {image.name: batch}))


def from_nv12(model: Model, height: int, width: int) -> PrePostProcessor:
    ppp = PrePostProcessor(model)
    tensor = ppp.input().tensor().set_element_type("uint8")
    tensor.set_color_format(ColorFormat.NV12_SINGLE_PLANE).set_spatial_static_shape(height, width)
    steps = ppp.input().preprocess().convert_color(ColorFormat.RGB)
    steps.resize(ResizeAlgorithm.RESIZE_LINEAR).convert_element_type().mean(MEAN).scale(STD)
    ppp.input().model().set_layout("NCHW")
    return ppp


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", type=Path, help="an ONNX classifier")
    parser.add_argument("--frames", type=Path, help="raw NV12 video")
    parser.add_argument("--size", default="1280x720", help="the frames' WIDTHxHEIGHT")
    args = parser.parse_args()
    width, height = map(int, args.size.split("x"))

    onnxruntime.disable_telemetry_events()
    graph = args.model.read_bytes() if args.model else colour_classifier()
    network = as_model(onnxruntime.InferenceSession(graph, providers=["CPUExecutionProvider"]))
    ppp = from_nv12(network, height, width)
    classify = ppp.build()
    print(ppp, end="\n\n")

    video = np.memmap(args.frames, np.uint8, "r") if args.frames else draw_frames(height, width)
    if len(video) % (height * width * 3 // 2):
        raise ValueError(f"{args.frames} does not hold whole NV12 frames of {args.size}")
    frames = ds.NumpySlicesDataset(
        {"frame": video.reshape(-1, height * 3 // 2, width, 1)}, shuffle=False
    )

    batches = frames.batch(network.inputs[0].shape[0] or 4)
    scores = batches.map(classify, "frame", "scores", num_parallel_workers=1)
    with scores.create_tuple_iterator(num_epochs=1, output_numpy=True) as results:
        classes = [int(row.argmax()) for (batch,) in results for row in batch]
    print("Class of each frame:", classes)

    # The same steps around no network give the tensors to train it on.
    to_input = from_nv12(Model(network.inputs, network.inputs), height, width).build()
    print("For training:", batches.map(to_input, "frame", "image").schema)


if __name__ == "__main__":
    try:
        main()
    except (OSError, ValueError, ds.PipelineError) as error:
        raise SystemExit(str(error)) from None
