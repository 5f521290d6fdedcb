"""The `minddata` command. Each verb is a module with `add_arguments` and `run`."""

from __future__ import annotations

import os
import signal
import sys
import warnings
from collections.abc import Sequence

import cv2

from minddata.cli import bench, check, export, inspect, preview
from minddata.cli.arguments import Parser, Version
from minddata.cli.errors import explained
from minddata.cli.terminal import tell

_VERBS = export, inspect, check, preview, bench
_SOURCE = (
    "a folder of pictures, or of one such folder for each class; a Parquet, Arrow, tar, TFRecord "
    "or MindRecord file, folder or quoted glob; or file.py:name, where name is a Dataset or a "
    "function that returns one"
)
FAILURE = 2


def main(argv: Sequence[str] | None = None) -> int:
    """The exit status: 0, 1 if `check` found bad rows, and 2 for an error."""
    words = list(sys.argv[1:] if argv is None else argv)
    args = _parser().parse_args(words or ["--help"])
    # OpenCV would add its own lines on each bad file. The function has moved since 4.11.
    getattr(cv2.utils, "logging", cv2).setLogLevel(0)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: tell(f"warning: {message}")
            status: int = args.run(args)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        # Python flushes once more as it ends, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except (Exception, SystemExit) as error:
        if args.traceback:
            raise
        tell(f"minddata {args.verb}: {explained(error, args.source)}")
        return FAILURE
    return status


def _parser() -> Parser:
    parser = Parser(prog="minddata", description="Look at, check, time and export vision datasets.")
    parser.add_argument("--version", action=Version, nargs=0, help="show the version and exit")
    verbs = parser.add_subparsers(dest="verb", required=True, metavar="VERB")
    for module in _VERBS:
        name, summary = module.__name__.rpartition(".")[2], module.__doc__
        verb = verbs.add_parser(name, help=summary, description=summary)
        verb.add_argument("source", metavar="SOURCE", help=_SOURCE)
        module.add_arguments(verb)
        verb.add_argument(
            "--mask",
            action="append",
            default=[],
            metavar="COLUMN",
            help="this column holds masks of class ids; may be repeated",
        )
        verb.add_argument("--traceback", action="store_true", help="show an error in full")
        verb.set_defaults(run=module.run)
    return parser
