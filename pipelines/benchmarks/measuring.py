"""What the benchmarks share. It imports no loader, so it runs in every peer's environment."""

import json
import statistics
import subprocess
import sys
import time
from pathlib import Path


def peak_megabytes():
    """The process's peak resident memory, mapped files included. Linux only."""
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return round(int(status["VmHWM"].split()[0]) * 1024 / 1e6)


def run_json(script, *arguments, python=sys.executable):
    """Run a script of this folder in a new process, and parse the last line that it prints."""
    command = [python, str(Path(__file__).with_name(script)), *map(str, arguments)]
    output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    return json.loads(output.splitlines()[-1])


def median_seconds(call, budget=0.5, least=3):
    """The median time of a call, after one to warm up."""
    call()
    times = []
    while len(times) < least or sum(times) < budget:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)
