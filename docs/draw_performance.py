"""Draw performance.png from the first table of performance.md. It needs matplotlib."""

import re
from pathlib import Path

from matplotlib import pyplot as plt

DOCS = Path(__file__).parent
ROW = re.compile(r"^\| ([^|]+) \| [\d,]+ \| (\w+) \| [\d,]+ \| \*\*([\d.]+)x\*\*", re.MULTILINE)

rows = ROW.findall((DOCS / "performance.md").read_text("utf-8"))[::-1]
figure, axes = plt.subplots(figsize=(8, 0.36 * len(rows) + 0.7), layout="constrained")
bars = axes.barh([job.replace("`", "") for job, _, _ in rows], [float(r) for *_, r in rows], 0.62)
axes.bar_label(bars, [f"{ratio}x {peer}" for _, peer, ratio in rows], padding=4)
axes.axvline(1, color="black", linewidth=0.8)
axes.set_xlabel("minddata's images per second over the fastest peer's, on 2 cores")
axes.margins(x=0.22)
axes.spines[["top", "right"]].set_visible(False)
figure.savefig(DOCS / "performance.png", dpi=100)
