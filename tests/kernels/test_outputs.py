"""An output is written whole or not at all, and never over an input."""

import os

import pytest

from rocforge.core.errors import UsageError
from rocforge.inputs import recipes
from rocforge.workflows import outputs


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_an_input_is_known_by_any_name(write, tmp_path, link):
    link(write("input", "kept"), tmp_path / "alias")
    for name in ("alias", "new/../input"):
        with pytest.raises(UsageError, match="would overwrite"):
            outputs.prepare([tmp_path / name], [tmp_path / "input"], recipes.load())
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize("name", ["mine.yaml", "fix.patch", "kernels/k/kernel.mlir"])
def test_a_report_never_replaces_the_recipe_a_patch_or_a_kernel(rocforge, write, name):
    write("mine.yaml", "extends: llvm-22\npatches: [fix.patch]\n")
    write("fix.patch", "")
    write("kernels/k/kernel.mlir", "")
    write("kernels/k/smoke.py", "import rocforge\n")
    result = rocforge("test", "--recipe=mine.yaml", "--runtime=host", "--junit", name)
    assert (result.returncode, "would overwrite" in result.stderr) == (2, True)


def test_a_write_that_fails_leaves_the_old_file_and_nothing_else(write, tmp_path):
    def fill(file):
        file.write(b"half")
        raise OSError(28, "No space left on device")

    with pytest.raises(UsageError, match=r"cannot write .*No space left"):
        outputs.write(write("out", "old"), fill)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_link_and_the_mode_are_kept(write, tmp_path):
    write("real", "old").chmod(0o600)
    (tmp_path / "link").symlink_to("real")
    outputs.write(tmp_path / "link", b"new")
    assert (tmp_path / "real").read_text() == "new"
    assert (tmp_path / "real").stat().st_mode & 0o777 == 0o600


def test_a_pipe_is_written_to_and_not_replaced():
    reader, writer = os.pipe()
    outputs.write(*outputs.named(f"/dev/fd/{writer}"), b"report")
    os.close(writer)
    with os.fdopen(reader) as received:
        assert received.read() == "report"
