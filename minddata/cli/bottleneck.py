"""From the time that each stage took to a sentence on what to do."""

from __future__ import annotations

from collections import Counter

from minddata.ops.binding import leaves
from minddata.plan.nodes import Map, Node, Pull, Read
from minddata.plan.rewrites import optimize

_BUSY = 0.6
_IN_PROCESSES = "python_multiprocessing=True and several num_parallel_workers"


def bottleneck(plan: Node, stage_seconds: Counter[str], wall: float, workers: int) -> str:
    plan, total = optimize(plan), sum(stage_seconds.values())
    stage, spent = (stage_seconds.most_common(1) or [("", 0)])[0]
    # No stage counts the time of a generator, or of handing rows over. Idle workers show it.
    if max(spent / wall, total / (wall * workers)) < _BUSY:
        idle = f"the workers are idle {1 - total / (wall * workers):.0%} of the time"
        if plan.find(Pull):
            return (
                f"The bottleneck is your generator, which runs on one thread while {idle}. Give "
                "the source __getitem__ and __len__, or move its work into a map."
            )
        if not plan.batch_depth:
            return f"The bottleneck is handing over rows one by one: {idle}. Add batch()."
        return (
            f"No stage is the bottleneck: {idle}. They wait for storage, for a core that another "
            "program has, or for small batches to be handed over."
        )
    what, advice = _diagnosis(plan, stage)
    return f"The bottleneck is {what}, with {spent / total:.0%} of the work. {advice}"


def _diagnosis(plan: Node, stage: str) -> tuple[str, str]:
    if node := next((each for each in plan.find(Map) if str(each) == stage), None):
        return _of_map(node)
    read = next((each for each in plan.find(Read) if stage == f"read {each.source}"), None)
    if read and read.source.runs_user_code:
        return "your source's own code", f"Make it cheaper, or give the source {_IN_PROCESSES}."
    if stage.startswith("read"):
        return "reading", "The quickest source is an .arrow export on a fast local disk."
    if stage.startswith("pull"):
        return "your generator", "Give it __getitem__ and __len__, or move its work into a map."
    if "batch" in stage or stage == "deliver":
        return (
            "writing the results to memory",
            "Deliver uint8 and normalise on the accelerator, or enlarge batches that are small.",
        )
    return f"'{stage}'", "Move it after the steps that make rows fewer or smaller."


def _of_map(node: Map) -> tuple[str, str]:
    ops = list(leaves([op for op, _ in node.ops]))
    if functions := ", ".join(dict.fromkeys(op.name for op in ops if op.runs_user_code)):
        what = f"the map with your function {functions}"
        if node.workers.in_processes:
            return what, "Make it cheaper, use built-in ops, or cache() its result."
        if node.workers.limit == 1:
            return what, "It runs on one thread; raise its num_parallel_workers."
        return what, f"Use built-in ops or, if it holds the GIL, {_IN_PROCESSES}."
    names = [op.name for op in ops]
    if "Decode" in names:
        return (
            "decoding" + " and transforming" * (len(names) > 1) + " pictures",
            "Add cores or, unless the JPEGs are small and indexed already, export them with "
            "--max-size 500 --index-jpeg.",
        )
    return (
        f"the map of {', '.join(dict.fromkeys(names))}",
        "More cores speed it up. So does cropping or resizing first, or cache() after fixed ops.",
    )
