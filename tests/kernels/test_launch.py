"""`rocforge launch` and `rocforge.launch`, on a kernel from clang."""

import io
import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import rocforge as api
from rocforge.core.errors import UsageError
from rocforge.devices.interface import Outcome
from rocforge.kernels import launch_file
from rocforge.kernels.compare import find_problems

KERNEL = """
kernel void scale(const global float *in, global float *out, float factor, int count) {
  int n = __builtin_amdgcn_workgroup_id_x() * 32 + __builtin_amdgcn_workitem_id_x();
  if (n < count)
    out[n] = in[n] * factor;
}
"""
FILE = """\
code_object: kernel.hsaco
kernel: scale
grid: [2, 1, 1]
block: [32, 1, 1]
args:
  - {buffer: in.npy}
  - {buffer: zeros.npy, expect: out.npy}
  - {f32: 2.5}
  - {i32: 50}
"""
DATA = np.arange(50, dtype=np.float32)


@pytest.fixture
def folder(compile_opencl, write):
    folder = write("a launch/kernel.hsaco", compile_opencl(KERNEL)).parent
    for name, array in {"in": DATA, "zeros": 0 * DATA, "out": 2.5 * DATA}.items():
        np.save(folder / f"{name}.npy", array)
    return folder


@pytest.fixture
def launch(rocforge, folder, forge):
    def launch(*flags, text=FILE, home=forge.settings.home):
        (folder / "launch.yaml").write_text(text)
        return rocforge(
            "launch", folder / "launch.yaml", "--device=emulator", *flags, ROCFORGE_HOME=home
        )

    return launch


@pytest.fixture
def load(folder):
    def load(text):
        (folder / "launch.yaml").write_bytes(text.encode())
        return launch_file.load(folder)[1]

    return load


def test_a_pass_is_reported_as_emulated_and_its_buffers_can_be_kept(launch, tmp_path):
    result = launch("--json", "--out", "kept")
    (kernel,) = json.loads(result.stdout)["kernels"]
    expected = {
        "name": "scale",
        "status": "pass",
        "chip": "gfx1250",
        "emulated": True,
        "fault": None,
    }
    assert result.returncode == 0
    assert kernel.items() >= expected.items()
    assert np.load(tmp_path / "kept/arg1.npy")[4] == 10


def test_one_changed_element_fails_unless_it_is_within_the_tolerance(launch, folder):
    expected = 2.5 * DATA
    expected[40] += 0.01
    np.save(folder / "out.npy", expected)
    result = launch()
    assert result.returncode == 1
    assert "1 of 50 elements differ; the first, at [40]" in result.stdout
    assert launch(text=FILE.replace("out.npy", "out.npy, rtol: 1e-3")).returncode == 0
    assert launch(text=FILE.replace("out.npy", "out.npy, atol: .001")).returncode == 1


def test_a_fault_fails_unless_it_is_the_expected_one(launch):
    overrun = FILE.replace("i32: 50", "i32: 51")
    result = launch("--json", text=overrun)
    fault = json.loads(result.stdout)["kernels"][0]["fault"]
    assert (result.returncode, fault["kind"], fault["workgroup"]) == (1, "out-of-bounds", [1, 0, 0])
    assert launch(text=overrun + "expect_fault: out-of-bounds").returncode == 0
    assert launch(text=overrun + "expect_fault: deadlock").returncode == 1
    assert launch(text=FILE + "expect_fault: out-of-bounds").returncode == 1


def test_with_no_toolchain_it_unpacks_only_the_emulators_tools(launch, forge, tmp_path):
    store = tmp_path / "new home/store-1"
    store.mkdir(parents=True)
    (store / "downloads").symlink_to(forge.store.root / "downloads")
    if (substitutes := forge.store.root / "substitutes").exists():
        shutil.copytree(substitutes, store / "substitutes")
    assert launch(home=store.parent).returncode == 0
    assert list(store.glob("bases/*/bin/llvm-objdump"))
    assert list(store.glob("cores/*/core.so"))
    assert not [*store.glob("bases/*/bin/mlir-opt"), *store.glob("sources"), *store.glob("work")]


def saved(array, **options):
    file = io.BytesIO()
    np.save(file, array, **options)
    return file.getvalue()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("  - {i32: 50}\n", "", "takes 4 arguments, not 3"),
        ("i32: 50", "i64: 50", "argument 3 of scale has 4 bytes, not 8"),
        ("kernel: scale", "kernel: scael", "did you mean scale"),
        ("[2, 1, 1]", "[2, 70000, 1]", "too large"),
        ("[2, 1, 1]", f"[{10**30}, 1, 1]", "too large"),
        ("[2, 1, 1]", "[0, 1, 1]", "at least 1"),
        ("[32, 1, 1]", "[2048, 1, 1]", "too large"),
        ("args:", "dynamic_lds: 400000\nargs:", "LDS"),
    ],
)
def test_a_launch_that_does_not_fit_is_refused_before_any_download(
    launch, tmp_path, old, new, message
):
    result = launch(text=FILE.replace(old, new), home=tmp_path / "empty")
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr


def test_another_architecture_is_refused(launch, folder, compile_opencl, tmp_path):
    (folder / "kernel.hsaco").write_bytes(compile_opencl(KERNEL, "gfx1100"))
    result = launch(home=tmp_path / "empty")
    assert (result.returncode, result.stdout) == (2, "")
    assert "is for gfx1100" in result.stderr


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("kernel.hsaco", lambda data: data[:1000], "damaged|truncated|cut"),
        ("kernel.hsaco", lambda _: b"", "ELF"),
        ("kernel.hsaco", lambda _: Path(sys.executable).read_bytes(), "AMDGPU"),
        ("in.npy", lambda _: saved(np.array([{}]), allow_pickle=True), "pickled"),
        ("in.npy", lambda data: data[:-4], "cannot read .* as an array"),
        (
            "in.npy",
            lambda data: data.replace(b"(50,), }" + 10 * b" ", b"(500000000000,), }"),
            "cannot read",
        ),
        ("in.npy", lambda _: b"1,2,3", "cannot read .* as an array"),
        ("in.npy", lambda _: saved(DATA.astype(">f4")), "little-endian"),
        ("out.npy", lambda _: saved(DATA[:9]), r"is expected to end as float32 \(9,\)"),
    ],
)
def test_a_damaged_file_is_named(load, folder, name, damage, message):
    (folder / name).write_bytes(damage((folder / name).read_bytes()))
    with pytest.raises(UsageError, match=message):
        load(FILE)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("i32: 50", "i32: 3000000000", ":9: .*does not fit in i32"),
        ("i32: 50", "i32: 1.5", r":9: args\[3\].i32"),
        ("i32: 50", "i32: 1, u32: 1", "exactly one of"),
        ("i32: 50", "i32: 1, expect: out.npy", "expect goes with buffer"),
        ("i32: 50", "bytes: abc", "pairs of hexadecimal digits"),
        ("expect:", "expected:", ":7: unknown key expected"),
        ("in.npy}", "in.npy, rtol: 1}", "go with expect"),
        ("in.npy}", "in.npy, straddle_4gib: 201}", "within the 200 bytes"),
        ("in.npy", "absent.npy", "there is no file"),
        ("kernel: scale\n", "", "missing required field `kernel`"),
        ("[2, 1, 1]", "[2, 1, 1, 1]", "one to three sizes"),
        ("args:", "expect_fault: deadlok\nargs:", "did you mean deadlock"),
        ("args:", "schema: 2\nargs:", "schema 2 is unknown"),
    ],
)
def test_a_bad_launch_file_names_its_fault(load, old, new, message):
    with pytest.raises(UsageError, match=message):
        load(FILE.replace(old, new))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("\n", "\r\n"),
        ("code_object", "\ufeffschema: 1\ncode_object"),
        ("[2, 1, 1]", "2"),
        ("i32: 50", "u32: 0x32"),
        ("i32: 50", "bytes: 32000000"),
        ("f32: 2.5", "f32: 25e-1"),
    ],
)
def test_a_launch_file_as_people_write_it(load, old, new):
    clean, variant = load(FILE), load(FILE.replace(old, new))
    assert (variant.geometry, variant.values[2:]) == (clean.geometry, clean.values[2:])


def test_from_python_arrays_go_in_and_new_ones_come_out(folder):
    source, out = 2 * DATA, np.zeros((5, 10), np.float32)
    results = api.launch(
        folder / "kernel.hsaco", "scale", 2, 32, [source, out, 0.5, 50], device="emulator"
    )
    assert results[1].tolist() == DATA.reshape(5, 10).tolist()
    assert not out.any()


def test_from_python_an_array_given_twice_is_one_buffer(compile_opencl):
    args = [DATA, DATA, np.float32(2), np.int32(50)]
    first, second = api.launch(compile_opencl(KERNEL), "scale", 2, 32, args, device="emulator")
    assert first.tolist() == second.tolist() == (2 * DATA).tolist()


def test_from_python_a_fault_and_bad_arguments_are_raised(compile_opencl):
    def scale(*args):
        return api.launch(compile_opencl(KERNEL), "scale", 2, 32, args, device="emulator")

    with pytest.raises(api.Fault, match="argument 0"):
        scale(DATA[:9].copy(), DATA, 1.0, 50)
    with pytest.raises(api.RocforgeError, match="cannot hold"):
        scale(DATA, DATA, 1.0, 2**40)
    with pytest.raises(api.RocforgeError, match="is of type list"):
        scale([1.0], DATA, 1.0, 1)


def test_a_launch_that_compares_nothing_says_so(launch, tmp_path):
    unchecked = FILE.replace(", expect: out.npy", "")
    assert "nothing compared" not in launch().stdout
    assert "nothing compared" in launch("--junit=report.xml", text=unchecked).stdout
    assert "nothing compared" in (tmp_path / "report.xml").read_text()
    faulting = FILE.replace("i32: 50", "i32: 51") + "expect_fault: out-of-bounds"
    reports = [json.loads(launch("--json", text=t).stdout) for t in (FILE, unchecked, faulting)]
    assert [report["kernels"][0]["compared"] for report in reports] == [1, 0, 0]


@pytest.mark.parametrize("empty", ["", '""', "null"])
def test_an_empty_expect_is_refused(load, empty):
    with pytest.raises(UsageError, match=r":7: .*expect is empty"):
        load(FILE.replace("out.npy", empty))


def test_no_output_replaces_an_input_or_another_output(launch, folder):
    np.save(folder / "arg1.npy", DATA)
    text = FILE.replace("out.npy", "arg1.npy")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    for flags in (
        ["--out", folder],
        ["--junit", folder / "launch.yaml"],
        ["--junit", folder / "kernel.hsaco"],
        ["--out=new", "--junit=new/arg0.npy"],
    ):
        result = launch(*flags, text=text)
        assert (result.returncode, "would overwrite" in result.stderr) == (2, True)
    assert {path: path.read_bytes() for path in before} == before


@pytest.mark.parametrize(
    ("name", "saved_as", "key"),
    [
        ("bfloat16", "bfloat16", ""),
        ("bfloat16", "uint16", "dtype: bfloat16, "),
        ("float8_e5m2", "float8_e5m2", ""),
        ("float8_e4m3fn", "float8_e4m3fn", "dtype: float8_e4m3fn, "),
        ("float8_e4m3fnuz", "uint8", "dtype: float8_e4m3fnuz, "),
    ],
)
def test_narrow_floats_are_compared_and_shown_as_numbers(load, folder, name, saved_as, key):
    def problems(tolerance):
        launch = load(FILE.replace("expect:", f"{key}atol: {tolerance}, expect:"))
        return find_problems(launch, Outcome({b: b.initial for b in launch.buffers}))

    np.save(folder / "zeros.npy", np.array([[np.nan, 1.5], [0, 3]], name).view(saved_as))
    np.save(folder / "out.npy", np.array([[np.nan, 0], [1.25, 3]], name).view(saved_as).T)
    assert problems(0.3) == []
    (problem,) = problems(0.2)
    assert problem.endswith("1 of 4 elements differ; the first, at [0, 1], is 1.5 and not 1.25")


def test_a_type_that_is_unknown_or_contradicted_is_refused(load, folder):
    with pytest.raises(UsageError, match="holds float32, not bfloat16"):
        load(FILE.replace("expect:", "dtype: bfloat16, expect:"))
    for name in ("zeros", "out"):
        np.save(folder / name, np.zeros(4, "float8_e4m3fn"))
    with pytest.raises(UsageError, match="which type of number"):
        load(FILE.replace("expect:", "rtol: 0.1, expect:"))
