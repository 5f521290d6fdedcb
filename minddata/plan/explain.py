"""A plan as text."""

from collections.abc import Iterator

from minddata.plan.combining import Cache
from minddata.plan.nodes import Node
from minddata.plan.rewrites import optimize


def explain(plan: Node) -> str:
    """The optimised plan from its sources on, with the length and columns that each node gives."""
    return "\n".join(_lines(optimize(plan)))


def _lines(node: Node) -> Iterator[str]:
    children = [optimize(node.plan)] if isinstance(node, Cache) else node.children
    for child in children:
        for number, line in enumerate(_lines(child)):
            yield line if len(children) == 1 else f"{'| ' if number else '+ '}{line}"
    length = "endless" if node.is_endless else "?" if node.length is None else node.length
    yield str(node)
    yield f"    {length} x ({node.schema})"
