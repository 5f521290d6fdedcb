"""Writes reference.md from the docstrings: `python docs/write_reference.py`."""

import inspect
from enum import Enum
from pathlib import Path

from minddata import transforms, vision
from minddata.core.dtype import DataType

PAGE = Path(__file__).with_name("reference.md")
HEAD = """\
# Reference

Every name in `minddata.vision` and `minddata.transforms`. `python docs/write_reference.py` writes
this page from the docstrings. The examples have `numpy` as `np`, and the module's names imported.
"""


def default_text(value):
    if isinstance(value, Enum):
        return f"{type(value).__name__}.{value.name}"
    if isinstance(value, DataType):
        return repr(value.name)
    return f"np.{value.__name__}" if inspect.isclass(value) else repr(value)


def signature(name, value):
    words = []
    for each in inspect.signature(value).parameters.values():
        if each.kind is each.KEYWORD_ONLY and not any(word[0] == "*" for word in words):
            words.append("*")
        default = "" if each.default is each.empty else f"={default_text(each.default)}"
        words.append("*" * (each.kind is each.VAR_POSITIONAL) + each.name + default)
    return f"{name}({', '.join(words)})"


def entry(name, value):
    is_enum = inspect.isclass(value) and issubclass(value, Enum)
    usage = (
        ", ".join(f"`{m}`" for m in value.__members__) if is_enum else f"`{signature(name, value)}`"
    )
    text = inspect.cleandoc(value.__doc__ or "")
    if text.startswith(f"{name}("):  # what dataclasses and named tuples get for a docstring
        text = ""
    paragraphs = [f"```pycon\n{p}\n```" if p.startswith(">>>") else p for p in text.split("\n\n")]
    return "\n\n".join(filter(None, [f"### {name}", usage, *paragraphs]))


def families():
    for name, module in sorted(vars(vision).items()):
        if inspect.ismodule(module) and not name.startswith("_"):
            yield f"vision: {name.replace('_', ' ')}", module
    yield "transforms", transforms


def public_names(family):
    modules = filter(inspect.ismodule, vars(family).values())
    return {name: getattr(m, name) for m in modules for name in getattr(m, "__all__", ())}


def render():
    index, sections = ["| Family | Names |", "|---|---|"], []
    for title, module in families():
        names = dict(sorted(public_names(module).items()))
        index.append(f"| {title} | {', '.join(f'[{n}](#{n.lower()})' for n in names)} |")
        sections += [
            f"## {title}",
            inspect.getdoc(module),
            *(entry(name, value) for name, value in names.items()),
        ]
    return "\n\n".join([HEAD.strip(), "\n".join(index), *sections]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(render(), "utf-8")
