"""Result files with chosen numbers."""

import itertools
import json

UNITS = {"wall-clock": "s", "duration": "s", "maxrss": "B", "task-clock": "s"}
names = (f"result-{n}.json" for n in itertools.count())


def value(metric, number):
    """A number, or a (number, status) pair."""
    number, status = number if isinstance(number, tuple) else (number, "counted")
    reason = {} if status in ("counted", "scaled") else {"reason": "for the test"}
    return {"value": number, "unit": UNITS.get(metric), "status": status, **reason}


def variant(name, metrics, **fields):
    """metrics has a list of numbers for each name: one for each run."""
    runs = [{"end": "exited", "exitCode": 0,
             "metrics": {metric: value(metric, n) for metric, n in zip(metrics, numbers)}}
            for numbers in zip(*metrics.values())]
    return {"name": name, "runs": runs, **fields}


def write(folder, *variants, cpu="Test CPU", **fields):
    host = {"name": "h", "kernel": "6.1", "cpuModel": cpu, "cpus": 2, "private": False}
    path = folder / next(names)
    path.write_text(json.dumps({
        "schema": 1, "origin": "client", "createdAt": "2026-01-01T00:00:00.000Z", "host": host,
        "userOnly": False, "tags": {}, "warnings": [], "variants": variants, **fields}))
    return path


def single(folder, numbers, metric="wall-clock", name="v", **fields):
    return write(folder, variant(name, {metric: numbers}), **fields)
