"""Properties of the reader of recipes, patch folders and launch files."""

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from rocforge.core import documents
from rocforge.core.errors import UsageError
from rocforge.inputs.recipes.schema import RecipeSpec
from rocforge.kernels.launch_file import LaunchSpec

quick = settings(max_examples=80, deadline=None, database=None)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("documents") / "any.yaml"

    def read(text, schema):
        path.write_bytes(text.encode())
        return documents.load(path, schema)

    return read


@quick
@given(
    value=st.from_regex(r"[0-9][0-9._eExob+-]{0,8}|ON|off|No|true", fullmatch=True),
    newline=st.sampled_from(["\n", "\r\n"]),
    mark=st.sampled_from(["", "\ufeff"]),
)
def test_an_unquoted_scalar_keeps_its_spelling(read, value, newline, mark):
    assert read(f"{mark}cmake:{newline}  A: {value}{newline}", RecipeSpec).cmake == {"A": value}


@quick
@given(st.lists(st.integers(-(2**63), 2**63 - 1), max_size=4), st.booleans())
def test_a_launch_file_reads_back_as_it_was_written(read, numbers, as_flow):
    data = {"code_object": "a", "kernel": "k", "grid": [1], "block": [32]}
    text = yaml.safe_dump(
        data | {"args": [{"i64": n} for n in numbers]}, default_flow_style=as_flow
    )
    assert [argument.i64 for argument in read(text, LaunchSpec).args] == numbers


KEYS = [f"{key}: " for spec in (RecipeSpec, LaunchSpec) for key in spec.__struct_fields__]
PIECES = [*KEYS, *"[]{},\n\t'1x~", "  ", "- ", "&a ", "*a", "<<: ", "? ", "!!int ", "---\n"]


@settings(quick, max_examples=200)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_any_text_is_read_or_refused_by_name(read, text):
    for schema in (RecipeSpec, LaunchSpec):
        try:
            assert isinstance(read(text, schema), schema)
        except UsageError as error:
            assert "any.yaml" in str(error)
