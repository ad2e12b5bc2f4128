"""Timings, and the table that shows them as ratios."""

import math
import statistics
import time
from collections import defaultdict


class Timings:
    def __init__(self, pause=0.0):
        self.pause = pause
        self.samples = defaultdict(list)

    def rest(self):
        time.sleep(self.pause)

    def time(self, key, action, *arguments, rested=False, **options):
        if not rested:
            self.rest()
        began = time.perf_counter()
        result = action(*arguments, **options)
        self.samples[key].append((time.perf_counter() - began) * 1000)
        return result

    def add_up(self, key, *parts):
        self.samples[key] = [*map(sum, zip(*(self.samples[part] for part in parts), strict=True))]

    def median(self, key):
        return statistics.median(self.samples[key])

    def cell(self, key):
        ordered = sorted(self.samples[key])
        p95 = ordered[math.ceil(len(ordered) * 0.95) - 1]
        return f"{self.median(key):,.1f} ({p95:,.1f})" if len(ordered) > 1 else f"{p95:,.0f}"

    def ratio(self, numerator, denominator):
        return f"{self.median(numerator) / self.median(denominator):.2f}x"


def table(title, header, rows):
    print(f"\n{title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, row)), "|", flush=True)
