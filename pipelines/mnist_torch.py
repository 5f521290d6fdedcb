"""Train a small torch network on MNIST digits, on any number of ranks, and survive being killed.

    python pipelines/mnist_torch.py FOLDER CHECKPOINT
    torchrun --nproc-per-node 2 pipelines/mnist_torch.py FOLDER CHECKPOINT

FOLDER holds MNIST's t10k files, whose 10,000 digits are split 8,000 to 2,000. Run the same command
again after an interruption: it ends with the weights that it would have had without one.
"""

import argparse
import os
from pathlib import Path

import torch
from torch import distributed, nn

import minddata as ds
from minddata import vision

BATCH_SIZE, STEPS_PER_CHECKPOINT = 32, 20


def loaders(folder):
    ds.config.set_seed(0)
    train, test = ds.MnistDataset(folder, usage="test").split([0.8, 0.2])
    train.use_sampler(ds.DistributedSampler(shard="auto"))
    train = train.map([vision.RandomCrop(28, padding=2), vision.ToTensor()], "image")
    test = test.map(vision.ToTensor(), "image")
    return train.batch(BATCH_SIZE).to_torch(), test.batch(500).to_torch()


def network():
    torch.manual_seed(0)
    layers = []
    for inputs, outputs in ((1, 16), (16, 32)):
        layers += nn.Conv2d(inputs, outputs, 5), nn.MaxPool2d(2), nn.ReLU()
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(32 * 4 * 4, 10))


def save(checkpoint, **contents):
    """Under another name first, so that a kill never leaves half a checkpoint."""
    torch.save(contents, unfinished := checkpoint.with_suffix(".unfinished"))
    unfinished.replace(checkpoint)


def main(folder, checkpoint, epochs):
    is_distributed = "RANK" in os.environ
    if is_distributed:
        distributed.init_process_group("gloo")
    is_first = not is_distributed or distributed.get_rank() == 0

    train, test = loaders(folder)
    model = network()
    optimizer = torch.optim.Adam(model.parameters(), 2e-3)
    parts = {"model": model, "optimizer": optimizer, "loader": train}
    step = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        for name, part in parts.items():
            part.load_state_dict(saved[name])  # one rank's loader state serves all ranks
        step = saved["step"]
        print(f"Resuming after step {step}")

    parallel = nn.parallel.DistributedDataParallel(model) if is_distributed else model
    for _ in range(train.state_dict()["epoch"], epochs):
        for images, labels in train:
            optimizer.zero_grad()
            nn.functional.cross_entropy(parallel(images), labels).backward()
            optimizer.step()
            step += 1
            if is_first and (step % STEPS_PER_CHECKPOINT == 0 or step % len(train) == 0):
                save(checkpoint, step=step, **{n: part.state_dict() for n, part in parts.items()})

    if is_first:
        with torch.no_grad():
            right = sum((model(images).argmax(1) == labels).sum() for images, labels in test)
        print(f"Accuracy after {step} steps: {right / len(test.dataset):.2%}")
    if is_distributed:
        distributed.destroy_process_group()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder")
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("--epochs", type=int, default=4)
    main(**vars(parser.parse_args()))
