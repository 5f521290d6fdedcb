"""Argument types, and a parser whose complaints are one line."""

from __future__ import annotations

import argparse
import math
import re
from collections.abc import Callable
from typing import NoReturn

from minddata.cli.terminal import show, tell

_SIZE = re.compile(r"(\d+(?:\.\d+)?) ?(?:([KMG])(I?))?B?")


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        is_expanded = re.match("unrecognized arguments: [^-]", message)
        advice = "put a glob in quotes" if is_expanded else f"see {self.prog} --help"
        tell(f"{self.prog}: {message[:200]}; {advice}")
        raise SystemExit(2)


class Version(argparse.Action):
    """Looks the version up only when asked."""

    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> NoReturn:
        from importlib.metadata import version

        show(f"minddata {version('minddata')}")
        parser.exit()


def whole_number(low: int, high: float = math.inf) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (text.isdecimal() and low <= int(text) <= high):
            limits = f"from {low} to {high}" if high < math.inf else f"of at least {low}"
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number {limits}")
        return int(text)

    return parse


def seconds(text: str) -> float:
    if not (re.fullmatch(r"\d*\.?\d+", text) and float(text)):
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive number of seconds")
    return float(text)


def byte_count(text: str) -> int:
    """
    >>> byte_count("1.5kB"), byte_count("2MiB"), byte_count("3G"), byte_count("100B")
    (1500, 2097152, 3000000000, 100)
    """
    # A bare number is refused: whoever writes 256 means megabytes.
    if not text.isdecimal() and (found := _SIZE.fullmatch(text.upper())):
        number, prefix, is_binary = found.groups()
        unit = (1024 if is_binary else 1000) ** " KMG".index(prefix or " ")
        if count := int(float(number) * unit):
            return count
    raise argparse.ArgumentTypeError(f"{text!r} is not a size like 256MB or 1GiB")
