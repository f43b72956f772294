import pytest

from rocforge.core.errors import UsageError
from rocforge.workflows.smoke import select

HEADER = "import numpy as np\nfrom rocforge.kernels.launch import Buffer, Launch\n"
LAUNCH = HEADER + "def launch():\n    return Launch('mine', (1, 1, 1), (1, 1, 1), [{}])\n"
VALID = LAUNCH.format("Buffer('out', np.zeros(1), np.ones(1))")


@pytest.fixture
def add_kernel(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def add(name, script):
        folder = tmp_path / "kernels" / name
        folder.mkdir(parents=True)
        (folder / "smoke.py").write_text(script)
        (folder / "kernel.mlir").touch()
        return folder

    return add


def names(only):
    return [kernel.name for kernel in select(only)]


def test_all_or_those_named():
    assert {"block-grid-dims", "tdm-copy-2d"} <= set(names([]))
    assert names(["tdm-copy-2d", "tdm-copy-2d"]) == ["tdm-copy-2d"]


def test_an_unknown_name():
    with pytest.raises(UsageError, match="no smoke kernel named tdm-copy2d") as caught:
        select(["tdm-copy2d"])
    assert caught.value.hint == "did you mean tdm-copy-2d?"


def test_a_users_kernel_hides_the_bundled_one(add_kernel):
    add_kernel("tdm-copy-2d", VALID)
    kernels = {kernel.name: kernel.launch.kernel for kernel in select([])}
    assert kernels["tdm-copy-2d"] == "mine"
    assert kernels["block-grid-dims"] == "block_grid_dims"


def test_another_projects_script_is_not_run(add_kernel):
    add_kernel("theirs", "raise SystemExit('this ran')")
    assert "theirs" not in names([])


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (HEADER, "describes no launch"),
        (HEADER + "def launch(:", "SyntaxError"),
        (HEADER + "1 / 0", r"smoke.py:3: ZeroDivisionError"),
        (LAUNCH.format("5"), r"smoke.py:4: .*argument 0 is of type int"),
        (LAUNCH.format("Buffer('out', [0])"), "out must be given numpy arrays"),
        (LAUNCH.format("Buffer('out', np.zeros(1), np.zeros(2))"), "out starts as"),
        (LAUNCH.format("Buffer('out', np.zeros(1))"), "checks nothing"),
        (VALID.replace("(1, 1, 1), [", "32, ["), "block must be three integers"),
    ],
)
def test_a_broken_script_is_explained(add_kernel, script, message):
    add_kernel("mine", script)
    with pytest.raises(UsageError, match=message):
        select(["mine"])
    assert names(["tdm-copy-2d"]) == ["tdm-copy-2d"]


def test_a_missing_source(add_kernel):
    (add_kernel("mine", VALID) / "kernel.mlir").unlink()
    with pytest.raises(UsageError, match=r"has no kernel\.mlir"):
        select(["mine"])
