from rocforge.devtools.bench import sample

FILES = {f"LLVM{n}": n for n in range(1, 41)} | {f"obj.MLIR{n}": 2 for n in range(100)}


def test_the_sample_is_always_the_same_and_has_its_share_of_each_project():
    chosen = sample.draw(FILES, FILES)
    assert chosen == sample.draw(dict(reversed(FILES.items())), FILES)
    taken, everything = sample.totals({name: FILES[name] for name in chosen}), sample.totals(FILES)
    assert all(0.05 <= taken[project] / everything[project] <= 0.065 for project in everything)


def test_each_project_is_estimated_at_its_own_rate():
    assert sample.estimate({"LLVM10": 30.0, "obj.MLIR0": 20.0}, FILES) == 820 * 3 + 200 * 10
