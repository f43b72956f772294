"""The source build against the best plain one, both estimated from one sample of libraries."""

import re

from rocforge.devtools.bench import compilations, plain, sample
from rocforge.devtools.bench.measuring import Measurement
from rocforge.store.forge import Forge

_LIBRARY = re.compile(r"(obj\.)?(LLVM|MLIR)\w+|lld[A-Z]\w+")


def measure(forge: Forge) -> list[Measurement]:
    with plain.configured(forge) as rivals, forge.store.scratch() as scratch:
        files = {target: len(commands) for target, commands in rivals.plain.compilations.items()}
        chosen = sample.draw({n: c for n, c in files.items() if _LIBRARY.fullmatch(n)}, files)
        ours, theirs = (
            compilations.compile_aside(forge, title, build, chosen, rivals.work.build, scratch)
            for title, build in (("Compile, tuned", rivals.tuned), ("Compile, plain", rivals.plain))
        )
        generators = compilations.generate(forge, rivals.tuned)

    baseline, estimate = (sample.estimate(s, files) + generators for s in (theirs, ours))
    sampled, everything = sum(files[name] for name in chosen), sum(files.values())
    plain_sum, our_sum = sum(theirs.values()), sum(ours.values())
    share = f"{len(chosen)} libraries, {sampled} files ({sampled / everything:.1%})"
    return [
        Measurement("sample, plain", plain_sum, figure=share),
        Measurement("sample, tuned", our_sum, figure=f"{our_sum / plain_sum:.2f} of that"),
        Measurement("generators", generators, figure="in either build"),
        Measurement("plain build (estimate)", baseline, figure=f"{everything} files"),
        Measurement(
            "source build (estimate)", estimate, figure=f"{estimate / baseline:.2f} of plain"
        ),
    ]
