"""A plan as text."""

from minddata.plan.nodes import Node
from minddata.plan.rewrites import optimize


def explain(plan: Node) -> str:
    """The optimised plan from its source on, with the length and columns that each node gives."""
    lines = []
    for node in reversed(list(optimize(plan).walk())):
        length = "endless" if node.length is None else node.length
        lines += [str(node), f"    {length} x ({node.schema})"]
    return "\n".join(lines)
