"""Times the Python interface. api.py describes the patterns."""

import statistics
import timeit

import spc

SECTIONS, COUNTERS, DEPTH, CALLS, BLOCKS = 250, 1000, 1000, 2000, 21

names = [f"part number {i}" for i in range(COUNTERS)]
sums = [spc.Sum(name) for name in names]
bins = spc.Histogram("bins", edges=[10, 100, 1000, 1500])
solve = spc.Section("solve")
nested = [spc.Section(names[i % SECTIONS]) for i in range(DEPTH)]
steps = [it.__enter__ for it in nested] + [it.__exit__ for it in reversed(nested)]

for pattern, code in {
    "section": "with solve: pass",
    "by_name": "with spc.Section('exchange halos'): pass",
    "many_sections": "with spc.Section(names[i % SECTIONS]): pass",
    "deep_half": "steps[i]()",
    "counter": "sums[0].add(i)",
    "many_counters": "sums[i % COUNTERS].add(i)",
    "histogram": "bins.observe(i)",
}.items():
    block = f"for i in range(CALLS):\n {code}"
    seconds = timeit.repeat(block, number=1, repeat=BLOCKS, globals=globals())
    print(f"{pattern} {statistics.median(seconds) / CALLS * 1e9:.2f}")
