"""Draw a contact sheet, with labels, boxes, masks and keypoints."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from minddata import config
from minddata.cli.arguments import whole_number
from minddata.cli.source import open_source
from minddata.cli.terminal import show

_SUFFIXES = ".png", ".jpg", ".jpeg", ".webp"


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "-o",
        "--output",
        type=Path,
        default="preview.png",
        metavar="FILE",
        help="default: preview.png",
    )
    add("-n", "--count", type=whole_number(1), default=16, metavar="N", help="rows; default: 16")
    add("--per-line", type=whole_number(1), metavar="N", help="rows side by side")
    add("--size", type=whole_number(16), default=224, metavar="PIXELS", help="default: 224")
    add("--seed", type=whole_number(0), metavar="N", help="fixes shuffles and augmentation")


def run(args: Namespace) -> int:
    output: Path = args.output
    if output.suffix.lower() not in _SUFFIXES:
        raise ValueError(f"the name of the sheet must end in {', '.join(_SUFFIXES)}, not {output}")
    if output.resolve() == Path(args.source).resolve():
        raise ValueError(f"the sheet would replace {output}; choose another name with -o")
    dataset = open_source(args.source, args.mask)
    if args.seed is not None:
        config.set_seed(args.seed)
    sheet = dataset.preview(args.count, per_line=args.per_line, size=args.size)
    output.parent.mkdir(parents=True, exist_ok=True)
    sheet.save(output, quality=90)
    show(f"Wrote {output}, {sheet.width} x {sheet.height} pixels.")
    return 0
