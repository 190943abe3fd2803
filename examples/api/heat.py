"""heat.c in Python.

PYTHONPATH=spc-api/python spc-top run -- python3 examples/api/heat.py
"""

import spc

CELLS, STEPS = 1000, 10


@spc.Section("sweep")
def sweep(heat: list[float]) -> list[float]:
    spc.declare(flops=2 * CELLS, bytes=16 * CELLS)
    return [(heat[i - 1] + heat[i + 1]) / 2 for i in range(1, CELLS + 1)]


updates, left = spc.Sum("updates", "cells"), spc.Gauge("steps_left")
copying, sweeps = spc.Timer("copying"), spc.Histogram("sweeps", edges=[2, 5])
heat = [100.0] + [0.0] * (CELLS + 1)
spc.Watermark("memory", "bytes").observe(2 * 8 * len(heat))

for step in range(1, STEPS + 1):
    with spc.Section("step"):
        for _ in range(step):
            inner = sweep(heat)
            with copying.time():
                heat[1:-1] = inner
            updates.add(CELLS)
        sweeps.observe(step)
        left.set(STEPS - step)
print(f"{heat[1]:.3f}")
