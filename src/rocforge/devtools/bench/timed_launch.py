"""A script that times a launch through `rocforge.launch`, in this release or in an earlier one.

It takes a JSON file, and prints the CPU and wall seconds of each grid in it, the peak memory,
and whether the results of the last were right.
"""

import json
import os
import sys
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np

import rocforge


def main(job: dict[str, Any]) -> None:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: job["cores"]])
    warnings.simplefilter("ignore")  # an erratum of the compiler is not what is measured
    args = [np.load(arg) if isinstance(arg, str) else arg for arg in job["args"]]
    seconds = []
    for grid in job["grids"]:
        cpu, wall = time.process_time(), time.monotonic()
        launch = job["code"], job["kernel"], grid, job["block"], args
        result = rocforge.launch(*launch, dynamic_lds=job["lds"], device="emulator")[-1]
        seconds.append([time.process_time() - cpu, time.monotonic() - wall])
    # The kernel's own figure for a process would include the memory of the one that started it.
    status = Path("/proc/self/status").read_text()
    peak = 1024 * int(status.partition("VmHWM:")[2].split()[0])
    expected = np.load(job["expect"], mmap_mode="r")
    tolerance = 1e-5 * (expected.dtype.kind == "f")
    rows = zip(*(np.array_split(each, 64) for each in (result, expected)), strict=True)
    is_right = all(np.allclose(got, wanted, rtol=tolerance, atol=0) for got, wanted in rows)
    print(json.dumps({"seconds": seconds, "peak": peak, "is_right": is_right}))


if __name__ == "__main__":
    main(json.loads(Path(sys.argv[1]).read_text()))
