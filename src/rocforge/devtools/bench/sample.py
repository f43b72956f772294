"""A seeded sample of whole libraries, and what it says about a whole build."""

import random
from collections import defaultdict
from collections.abc import Mapping

_SEED = 1250
_SHARE = 0.05
# A library that would overshoot the sample this much is passed over. That leaves out the largest,
# which gain the most from batches, so the estimate errs against rocforge.
_SLACK = 1.3


def project_of(library: str) -> str:
    """MLIR's files cost twice as much as the others, so the two are sampled apart."""
    return "mlir" if "mlir" in library.lower() else "llvm"


def totals(files: Mapping[str, float]) -> dict[str, float]:
    summed: dict[str, float] = defaultdict(float)
    for library, count in files.items():
        summed[project_of(library)] += count
    return summed


def draw(candidates: Mapping[str, int], population: Mapping[str, int]) -> list[str]:
    """Libraries with at least 5% of each project's files. Both arguments count files."""
    quota = {project: count * _SHARE for project, count in totals(population).items()}
    taken: dict[str, int] = defaultdict(int)
    sample = []
    for library in random.Random(_SEED).sample(sorted(candidates), len(candidates)):
        project = project_of(library)
        fits = taken[project] + candidates[library] <= quota[project] * _SLACK
        if taken[project] < quota[project] and fits:
            taken[project] += candidates[library]
            sample.append(library)
    return sample


def estimate(seconds: Mapping[str, float], population: Mapping[str, int]) -> float:
    """What all the files would cost, at the sampled libraries' cost of a file."""
    sampled = totals({library: population[library] for library in seconds})
    everything = totals(population)
    return sum(cost / sampled[p] * everything[p] for p, cost in totals(seconds).items())
