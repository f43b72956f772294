"""Each rule of gfx1250, as a few instructions that break it and a change that mends them."""

import subprocess

import numpy as np
import pytest

from rocforge.emulator.disassembly import Instruction
from rocforge.emulator.hostcall import format_message
from rocforge.emulator.isa.banks import banks_of_msb, with_banks
from rocforge.emulator.session import Session
from rocforge.emulator.tools import Tools
from rocforge.gpu.code_object import CodeObject
from rocforge.gpu.faults import Fault
from rocforge.gpu.geometry import Geometry
from rocforge.workflows.tools import compiled_core

from .machine_code import with_descriptor

# s[20:21] is a buffer, v40 has each lane's offset in it and in LDS, and v[8:31] are 0.
SOURCE = r"""KERNEL test(GLOBAL int *data) {{
  __asm__ volatile("s_mov_b64 s[20:21], %0\n v_lshlrev_b32 v40, 2, v0\n {zeros}\n {code}\n"
                   "s_wait_idle" :: "s"(data) : "v47", "s30", "memory");
}}"""
ZEROS = r"\n".join(f"v_mov_b32 v{n}, 0" for n in range(8, 32))
LOAD, STORE = "global_load_b32 v2, v40, s[20:21]", "global_store_b32 v40, v2, s[20:21]"
COPY = "global_load_async_to_lds_b32 v40, v40, s[20:21]"
WMMA = "v_wmma_f32_16x16x32_f16 v[24:31], v[8:15], v[8:15], v[16:23]"
NOPS = 4 * "v_nop;"
NULL_TENSOR = "tensor_load_to_lds s[0:3], s[4:11];"
BARRIER = "s_barrier_signal -1; s_barrier_wait -1"
EXPERT = "s_setreg_imm32_b32 hwreg(26, 0, 2), 2;"
PERM = "v_perm_pk16_b4_u4 v[2:3], v8, v9, v[10:11]"
# v_exp_f16 v2.l, v8.l; v_mov_b16 v3.l, v2.l; and the same from v2.h. clang assembles no halves.
EXP_LOW, READS_LOW, READS_HIGH = ".long 0x7e04b108", ".long 0x7e063902", ".long 0x7e063982"

# The kind, marked if it is only a warning. Then code with <the wrong part|the right part>.
RULES = [
    ("missing-wait", f"{LOAD}; <|s_wait_loadcnt 0;> v_mov_b32 v3, v2"),
    ("missing-wait", f"{LOAD}; <|s_wait_loadcnt 0;> {LOAD}"),
    (
        "missing-wait",
        f"{LOAD}; {LOAD.replace('v2', 'v3')}; s_wait_loadcnt <2|1>; {STORE}",
    ),
    ("missing-wait", "ds_swizzle_b32 v2, v40; <|s_wait_dscnt 0;> v_mov_b32 v2, 0"),
    (
        "missing-wait",
        "s_load_b32 s8, s[20:21]; s_load_b32 s9, s[20:21]; s_wait_kmcnt <1|0>; s_not_b32 s8, s8",
    ),
    ("missing-wait", f"{COPY}; <|s_wait_asynccnt 0;> {COPY.replace(', v40,', ', v8,')}"),
    ("missing-wait", f"ds_store_b32 v40, v8; <|s_wait_dscnt 0;> {COPY}"),
    ("hazard", f"{WMMA}; v_nop; v_nop; v_nop; <s_nop 7|v_nop>; v_mov_b32 v2, v24"),
    (
        "hazard",
        f"{WMMA}; s_branch 0; <|{NOPS}> v_dual_mov_b32 v8, 0 :: v_dual_mov_b32 v3, 0",
    ),
    (
        "hazard",
        f"{WMMA}; {NOPS} <|v_nop;> v_wmma_f32_16x16x32_f16 v[16:23], v[24:31], v[8:15], 0",
    ),
    ("hazard?", f"{WMMA}; <|{NOPS}> v_mov_b32 v16, 0"),
    ("hazard?", f"{WMMA}; v_nop; v_nop; v_nop; {COPY}; <|v_nop;> v_mov_b32 v2, v24"),
    ("hazard", f"{WMMA}; v_nop; v_nop; {COPY}; <|v_nop; v_nop;> v_mov_b32 v2, v24"),
    ("hazard", "v_exp_f32 v2, v8; <v_mov_b32|v_log_f32> v8, v2"),
    ("hazard", "v_cmpx_eq_u32 0, v8; <|v_nop;> v_permlane16_swap_b32 v8, v9"),
    ("hazard", "v_nop; v_nop; s_setreg_imm32_b32 hwreg(1, 25, 1), 1; <|s_nop 0;> s_set_vgpr_msb 1"),
    ("hazard?", "s_mov_b32 s102, 0; <|s_wait_alu 0;> s_mov_b32 s22, src_flat_scratch_base_hi"),
    ("hazard", f"{EXP_LOW}; <{READS_LOW}|{READS_HIGH}>"),
    ("hazard?", "v_rcp_f64 v[2:3], v[8:9]; <|v_nop;> v_mov_b32 v4, v3"),
    ("hazard?", f"{EXPERT} v_mov_b32 v2, 0; <|s_wait_alu depctr_va_vdst(0);> {STORE}"),
    (
        "hazard?",
        f"{EXPERT} v_mov_b32 v2, 0; v_mov_b32 v3, 0; s_wait_alu depctr_va_vdst(<2|1>); {STORE}",
    ),
    ("hazard?", f"{EXPERT} v_mov_b32 v2, 0; s_branch 0; <|s_wait_alu depctr_va_vdst(0);> {STORE}"),
    ("hazard?", f"{EXPERT} v_mov_b32 v3, v8; <|s_wait_alu 0;> ds_load_b32 v8, v40"),
    ("hazard?", f"{EXPERT} ds_store_b32 v40, v8; <|s_wait_alu depctr_vm_vsrc(0);> v_mov_b32 v8, 1"),
    ("hazard?", f"{EXPERT} ds_store_b32 v40, v8; s_wait_dscnt <1|0>; v_mov_b32 v8, 1"),
    ("hazard?", f"s_setreg_imm32_b32 hwreg(26, 0, 2), <2|0>; v_mov_b32 v2, 0; {STORE}"),
    ("misaligned", ".long <0x7e063b08|0x7e043b08>"),  # v_mov_b64 to v[3:4], and to v[2:3]
    ("erratum?", "v_fma_mixlo_f16 v2, -1.0, v8, <0|neg(0)>"),
    ("erratum?", "v_fma_mixlo_f16 v2, <-1.0|1.0>, v8, 0; v_fma_mixlo_f16 v2, 1.0, v45, 0"),
    ("erratum?", f"{PERM}; <s_nop 0|v_nop>"),
    ("erratum?", f"s_mov_b32 exec_lo, <0|1>; {PERM}; v_nop"),
    ("erratum", "v_pk_add_bf16 v2, 1.0, v8 <op_sel_hi:[0,1]|op_sel:[1,0]>"),
    ("erratum", "<s_add_pc_i64 0|s_branch 0>"),
    ("erratum", "v_dual_add_f64 v[2:3], 1.0, v[8:9] :: v_dual_mov_b32 v5, <v3|v11>"),
    ("erratum?", "v_nop; <|v_nop;> s_setreg_imm32_b32 hwreg(1, 25, 1), 1"),
    ("erratum?", f"s_mov_b32 s0, 0; {11 * NULL_TENSOR} s_wait_tensorcnt <11|10>; {NULL_TENSOR}"),
    (
        "erratum?",
        "global_store_b32 v40, v8, s[20:21]; <|s_wait_storecnt 0;> global_wb scope:SCOPE_DEV",
    ),
    ("replay?", f"{LOAD}; <|s_wait_xcnt 0;> v_mov_b32 v40, 0"),
    (
        "stale-cache?",
        "global_store_b32 v40, v8, s[20:21]; s_wait_storecnt 0; s_load_b32 s22, s[20:21], <0|256>",
    ),
    ("undefined-value", f"v_and_b32 v2, <1|0>, v45; {STORE}"),
    ("undefined-value", f"<|v_mov_b32 v45, 0;> v_mul_f32 v2, 0, v45; {STORE}"),
    ("undefined-value", "v_lshl_or_b32 v2, v45, 16, v8; global_store_<b32|b16> v40, v2, s[20:21]"),
    (
        "undefined-value",
        f"v_lshl_or_b32 v2, v45, 8, <v8|1>; v_ctz_i32_b32 v2, v2; {STORE}",
    ),
    (
        "undefined-value",
        f"v_and_or_b32 v2, v45, 6, <1|8>; v_clz_i32_u32 v2, v2; {STORE}",
    ),
    ("undefined-value", "ds_load_b32 v2, <v45|v40>"),
    ("undefined-value", "s_cmp_eq_u32 <s60|s20>, 0; s_cbranch_scc1 0"),
    (
        "undefined-value",
        f"ds_store_<b16|b32> v40, v8; ds_load_b32 v2, v40; s_wait_dscnt 0; {STORE}",
    ),
    ("barrier?", f"<s_barrier_signal -1;|> {BARRIER}"),
]


@pytest.fixture
def run(compile_c, run_kernel):
    def run(code, block=32, change=lambda code_object: code_object):
        data, warnings = np.arange(128, dtype=np.int32), []
        source = SOURCE.format(zeros=ZEROS, code=code.replace(";", r"\n"))
        options = {"lds": 512, "block": (block, 1, 1), "on_warning": warnings.append}
        run_kernel(change(compile_c(source)), data, **options)
        return [f"{warning.kind.value}?" for warning in warnings], data

    return run


@pytest.mark.parametrize(("kind", "code"), RULES)
def test_rule(run, kind, code):
    before, _, rest = code.partition("<")
    choices, _, after = rest.partition(">")
    wrong, right = (before + part + after for part in choices.split("|"))
    block = 64 if "barrier" in kind else 32
    assert run(right, block)[0] == []
    if kind.endswith("?"):
        assert set(run(wrong, block)[0]) == {kind}
    else:
        with pytest.raises(Fault, match=f"^{kind}: "):
            run(wrong, block)


@pytest.mark.parametrize(
    ("mode", "result"), [(0xF, [2, 0x800000]), (0xD, [0, 0x800000]), (0xE, [0, 0])]
)
def test_the_mode_decides_which_denormals_are_kept(run, mode, result):
    code = f"s_denorm_mode {mode}; v_add_f32 v2, 1, 1; v_mul_f32 v3, 0x400000, 2.0;"
    _, data = run(code + "global_store_b64 v8, v[2:3], s[20:21]")
    assert data[:2].tolist() == result


def test_code_must_be_followed_by_loaded_bytes(compile_c, run_kernel, toolchain, tmp_path):
    code, warnings = compile_c('__attribute__((section("last"))) KERNEL test() {}'), []
    run_kernel(code, on_warning=warnings.append)
    assert warnings == []
    (tmp_path / "script").write_text("SECTIONS { last 0x9000 : { *(last) } } INSERT AFTER .bss;")
    link = [toolchain.tool("ld.lld"), "-shared", "-Tscript", "kernel.o", "-o", "cut"]
    subprocess.run(link, cwd=tmp_path, check=True)
    run_kernel((tmp_path / "cut").read_bytes(), on_warning=warnings.append)
    assert [warning.kind.value for warning in warnings] == ["padding"]


def test_the_user_sgprs_must_cover_the_inputs(run):
    with pytest.raises(Fault, match=r"bad-kernel-descriptor: .* loads 0 user SGPRs"):
        run(
            "s_nop 0",
            change=lambda code: with_descriptor(
                code, 52, CodeObject(code).kernel("test").rsrc2 & 126
            ),
        )


@pytest.mark.parametrize(
    ("text", "operands"),
    [
        ("v_fmamk_f32 v1, v2, 0x40400000, v3", ["v1", "v258", "0x40400000", "v771"]),
        ("v_add_co_u32 v1, s0, -v2, |v3|", ["v1", "s0", "-v258", "|v515|"]),
        ("global_store_b64 v1, v[2:3], s[0:1]", ["v257", "v[514:515]", "s[0:1]"]),
        ("buffer_store_b32 v1, v2, s[0:3], null offen", ["v1", "v258", "s[0:3]", "null"]),
        ("ds_store_2addr_b32 v1, v2, v3", ["v257", "v514", "v771"]),
    ],
)
def test_each_field_has_its_own_bank(text, operands):
    assert with_banks(Instruction.parse(text), banks_of_msb(0b00_11_10_01)).operands == operands


@pytest.mark.parametrize("flags", [[], ["--compress"]])
def test_an_offload_bundle_is_opened(compile_c, toolchain, tmp_path, flags):
    code = compile_c("KERNEL test() {}")
    targets = "--targets=host-x86_64-unknown-linux-gnu,hipv4-amdgcn-amd-amdhsa--gfx1250"
    files = ["--input=/dev/null", "--input=kernel.hsaco", "--output=bundle"]
    bundler = toolchain.tool("clang-offload-bundler")
    subprocess.run([bundler, "--type=o", targets, *files, *flags], cwd=tmp_path, check=True)
    assert CodeObject((tmp_path / "bundle").read_bytes()).data == code


def test_a_message_is_formatted_as_c_does():
    arguments = (
        np.array([-2, 0x1FF], np.int64).tobytes() + np.float64(1.5).tobytes() + b"ab" + bytes(6)
    )
    assert (
        format_message(b"%d %#hhx %.2f %3s%%".ljust(24, b"\0") + arguments) == "-2 0xff 1.50  ab%"
    )


@pytest.mark.long
def test_a_host_without_avx2_gets_the_same_results(forge, emulator_tools, compile_c):
    source = """KERNEL test(GLOBAL float *data) {
      unsigned i = __builtin_amdgcn_workgroup_id_x() * 256 + THREAD;
      _Float16 half = data[i];
      float power = __builtin_amdgcn_exp2f(data[i]);
      data[i] = __builtin_fmaf(half, 3, power) / __builtin_floorf(data[i]);
    }"""
    rng, results = np.random.default_rng(0), []
    inputs = np.ldexp(rng.normal(size=4096), rng.integers(-28, 18, 4096)).astype(np.float32)
    for core in (emulator_tools.core, compiled_core(forge, "x86-64")):
        session, data = Session(Tools(emulator_tools.objdump, core)), inputs.copy()
        args = [session.map("data", data.view(np.uint8)).to_bytes(8, "little")]
        module = session.load(CodeObject(compile_c(source)))
        session.launch(module, "test", Geometry((16, 1, 1), (256, 1, 1)), args)
        results.append(data)
    np.testing.assert_array_equal(*results)
