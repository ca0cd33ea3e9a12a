"""Timing several calls side by side, and measuring the memory that one needs."""

import gc
import os
import platform
import threading
import time
from importlib.metadata import version

import psutil


def best_times(calls, seconds=4.0, fewest=3, most=200):
    """Each call's best time and last result, over interleaved rounds.

    A call that alone takes longer than `seconds` is made only once.
    """
    best, results, started = dict.fromkeys(calls, float("inf")), {}, time.perf_counter()
    for done in range(most):
        if done >= fewest and time.perf_counter() - started > seconds:
            break
        for name, call in calls.items():
            if done and best[name] > seconds:
                continue
            # OpenMP threads spin for a while after their work, and would slow the next call.
            time.sleep(0.02)
            start = time.perf_counter()
            results[name] = call()
            best[name] = min(best[name], time.perf_counter() - start)
    return best, results


def extra_peak_bytes(call):
    """How far the process's resident memory rises during a call."""
    gc.collect()
    process, done = psutil.Process(), threading.Event()
    before = peak = process.memory_info().rss

    def watch():
        nonlocal peak
        while not done.wait(0.001):
            peak = max(peak, process.memory_info().rss)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        call()
    finally:
        done.set()
        watcher.join()
    return peak - before


def shown(seconds):
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1e3:.3g} ms"


def machine():
    packages = ("polars", "numpy", "pandas", "scikit-learn", "lightgbm", "xgboost-cpu")
    versions = ", ".join(f"{name} {version(name)}" for name in packages)
    return f"{os.cpu_count()} cores, Python {platform.python_version()}, {versions}"
