"""What a recipe names outside the working directory, as the builder's container finds it."""

import json

from rocforge.core import process
from rocforge.inputs.sources import git


def test_the_builder_reads_a_pin_file_a_glob_and_a_series(contained, write, tmp_path_factory):
    def outside(name, text):
        file = tmp_path_factory.mktemp("outside") / name
        file.parent.mkdir(exist_ok=True)
        file.write_text(text)
        return file

    repository = outside("llvm/a.txt", "one\n").parent.parent
    for command in (["init"], ["add", "."], ["commit", "-mOne"], ["tag", "pinned"]):
        process.run(["git", "-C", repository, *command], env=git.NO_SETTINGS | git.IDENTITY)
    first = outside("1.patch", "--- a/a.txt\n+++ b/a.txt\n@@ -1 +1 @@\n-one\n+two\n")
    second = outside("2.patch", "--- llvm/a.txt\n+++ llvm/a.txt\n@@ -1 +1 @@\n-two\n+three\n")
    series = outside("series", f"../{second.parent.name}/2.patch\n")
    pin = {"file": str(outside("pin.json", '{"llvm": "pinned"}')), "key": "llvm"}
    recipe = {
        "source": {"git": str(repository), "ref": pin},
        "patches": [{"file": f"{first.parent}/*.patch", "directory": "llvm"}, str(series)],
        "errata": False,
    }
    write("r.yaml", json.dumps(recipe))

    # Only a build that has read all of them gets as far as this refusal, and so builds no LLVM.
    result = contained("build-llvm", "--recipe=r.yaml", "--runtime=container")
    assert "Runtime: container" in result.stderr
    assert "{file: 2.patch, strip: 0}" in result.stderr, result.stderr
