"""`source: {path: DIR}`."""

import pytest

from rocforge.core.errors import BuildError
from rocforge.inputs import sources
from rocforge.inputs.recipes.schema import SourceSpec


@pytest.fixture
def fetch(new_forge, write):
    root = write("tree/llvm/a.h", "old").parent.parent
    return lambda: sources.fetch(new_forge(), [SourceSpec(path=str(root))])


def test_a_file_that_changes_after_its_digest_is_not_stored(fetch, new_forge, write):
    source = fetch()
    write("tree/llvm/a.h", "new")
    with pytest.raises(BuildError, match=r"a\.h has changed"):
        sources.unpack(new_forge(), source, ["llvm"])
    write("tree/llvm/a.h", "old")
    assert (sources.unpack(new_forge(), fetch(), ["llvm"]) / "llvm/a.h").read_text() == "old"


def test_a_linked_folder_counts_as_what_it_holds(fetch, new_forge, write, tmp_path):
    (tmp_path / "tree/mlir").symlink_to("../elsewhere")
    (tmp_path / "tree/llvm/loop").symlink_to(tmp_path)
    (tmp_path / "tree/llvm/inner.h").symlink_to("a.h")
    for text in ("one", "two"):
        write("elsewhere/b.h", text)
        tree = sources.unpack(new_forge(), fetch(), ["llvm", "mlir"])
        assert (tree / "mlir/b.h").read_text() == text
        assert (tree / "llvm/inner.h").is_symlink()
