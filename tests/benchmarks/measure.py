"""Timings, and the table that shows them as ratios."""

import contextlib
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

    @contextlib.contextmanager
    def pausing(self, seconds):
        usual, self.pause = self.pause, seconds
        yield
        self.pause = usual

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
        return f"{figure(self.median(key))} ({figure(p95)})" if ordered[1:] else figure(p95)

    def ratio(self, numerator, denominator):
        return times(self.median(numerator) / self.median(denominator))


def figure(number):
    return f"{number:,.{1 if number < 100 else 0}f}"


def times(ratio):
    return f"{ratio:.{2 if ratio < 10 else 0}f}x"


def table(title, header, rows):
    print(f"\n{title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, row)), "|", flush=True)
