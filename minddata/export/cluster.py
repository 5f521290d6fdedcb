"""Maps an export's parts over a Ray cluster. Ray is imported only here, and only when asked for."""

from __future__ import annotations

import sys
from typing import Any

from minddata.core.errors import PipelineError
from minddata.core.settings import settings
from minddata.engine.view import Report
from minddata.export.progress import Advance
from minddata.export.writer import PartWriter, before_recovery
from minddata.plan.combining import Cache
from minddata.plan.nodes import Node, Pull
from minddata.plan.ordering import Recover
from minddata.storage import atomic

_CANCEL_SECONDS = 0.3
_SHARE_IT = "All nodes must share the target: use a network disk at one path, or object storage"


def check_ready(plan: Node) -> None:
    for node in before_recovery(plan).walk():
        if isinstance(node, Recover):
            reason = "skips or replaces bad rows before a step that counts them, such as batch"
        elif isinstance(node, Cache):
            reason = "has a cache, which each part would fill again"
        elif node.is_stream or isinstance(node, Pull):
            reason = f"is a stream: what '{node}' gives depends on the rows before"
        else:
            continue
        raise ValueError(
            f"executor='ray' cannot split this dataset into parts. It {reason}. "
            "Leave that step out, or export without an executor"
        )
    # Ray would start a cluster by itself, on this machine alone.
    if "ray" not in sys.modules or not sys.modules["ray"].is_initialized():
        raise ValueError(
            "executor='ray' needs a cluster: install minddata[ray], and call ray.init() first"
        )


def write_parts(writer: PartWriter, numbers: list[int], report: Report, advance: Advance) -> None:
    """One task for each part. Ray runs a task again if its worker or node dies."""
    import ray

    shipped = {name: value for name, value in vars(settings).items() if name != "direct_calls"}
    shared = ray.put((writer, shipped | {"workers": 1}))  # a task has one of Ray's CPUs
    task = ray.remote(num_cpus=1)(_write_part)
    tasks: dict[Any, int] = {}
    try:
        for number in numbers:
            tasks[task.remote(shared, number)] = number
        while tasks:
            (finished,), _ = ray.wait(list(tasks))
            number = tasks.pop(finished)
            part = writer.target.part(writer.job, number)
            try:
                for reason in ray.get(finished):
                    report.add(reason)
            except ray.exceptions.RayTaskError as error:
                raise error.cause from error
            except ray.exceptions.RayError as error:
                raise PipelineError(
                    f"Ray gave up on {part.name}; a rerun writes the missing parts. {error}"
                ) from error
            if not part.found():
                raise FileNotFoundError(f"a Ray node wrote {part}, but it is not here. {_SHARE_IT}")
            advance(writer.job.size(number))
    except BaseException:
        for unfinished in tasks:
            ray.cancel(unfinished, force=True)
        ray.wait(list(tasks), num_returns=len(tasks) or 1, timeout=_CANCEL_SECONDS)
        atomic.remove_temporaries(writer.target.pending)
        raise


def _write_part(shared: tuple[PartWriter, dict[str, Any]], number: int) -> list[str]:
    """Runs on a worker, and gives the reasons why rows were skipped or replaced."""
    import ray

    writer, drivers = shared
    own, report = dict(vars(settings)), Report()
    vars(settings).update(drivers)
    try:
        if writer.target.recorded() != writer.job:
            raise FileNotFoundError(
                f"the Ray node {ray.util.get_node_ip_address()} does not see this export in "
                f"{writer.target.folder}. {_SHARE_IT}"
            )
        writer.write_run(number, number + 1, report, lambda items: None)
    finally:
        vars(settings).update(own)  # Ray gives this process to the script's other tasks too
    return report.recovered
