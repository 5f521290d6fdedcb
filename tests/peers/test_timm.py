"""A pretrained network sees the same in our evaluation batches as in timm's own."""

import pytest
from PIL import Image

import minddata as ds
from minddata import vision

pytestmark = [pytest.mark.peer, pytest.mark.shared]


def test_resnet18_predicts_the_same_classes(shared):
    timm, torch = pytest.importorskip("timm"), pytest.importorskip("torch")
    model = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    settings = timm.data.resolve_model_data_config(model)
    size, transform = settings["input_size"][-1], timm.data.create_transform(**settings)
    ops = [
        vision.Decode(apply_exif=False),
        vision.Resize(int(size / settings["crop_pct"]), vision.Inter.BICUBIC, antialias=True),
        vision.CenterCrop(size, round_offset=True),
        vision.ToTensor(),
        vision.Normalize(settings["mean"], settings["std"], is_hwc=False),
    ]
    loader = ds.ImageFolderDataset(shared / "photos", shuffle=False).map(ops).batch(1).to_torch()
    same = 0
    with torch.no_grad():
        for (ours, _), path in zip(loader, sorted(shared.glob("photos/*/*")), strict=True):
            theirs = transform(Image.open(path).convert("RGB"))[None]
            same += int(model(ours).argmax() == model(theirs).argmax())
    print(f"{same} of {len(loader)} agree")
    assert same >= 0.99 * len(loader)
