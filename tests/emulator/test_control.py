import pytest

from rocforge.gpu.faults import Fault


@pytest.mark.parametrize(
    ("mnemonic", "register", "taken_at"),
    [
        ("s_cbranch_scc0", "scc", 0),
        ("s_cbranch_scc1", "scc", 1),
        ("s_cbranch_vccz", "vcc_lo", 0),
        ("s_cbranch_vccnz", "vcc_lo", 1),
        ("s_cbranch_execz", "exec_lo", 0),
        ("s_cbranch_execnz", "exec_lo", 1),
    ],
)
@pytest.mark.parametrize("value", [0, 1])
def test_conditional_branch(bench, mnemonic, register, taken_at, value):
    bench[register] = value
    bench.run(f"{mnemonic} 3")
    assert bench.wave.pc == (12 if value == taken_at else 0)


def test_a_backward_branch_is_printed_unsigned(bench):
    bench.wave.pc = 100
    bench.run("s_branch 65533")
    assert bench.wave.pc == 88


@pytest.mark.parametrize(
    "text",
    [
        "s_delay_alu instid0(SALU_CYCLE_1) | instskip(NEXT) | instid1(VALU_DEP_1)",
        "s_wait_alu depctr_va_vdst(4) depctr_sa_sdst(0)",
        "s_wait_loadcnt 0x0",
        "s_setreg_imm32_b32 hwreg(HW_REG_WAVE_MODE, 25, 1), 1",
        "s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)",
        "global_prefetch_b8 v0, s[64:65] scope:SCOPE_SE",
    ],
)
def test_a_hint_changes_nothing(bench, text):
    before = bench.wave.sgpr.tolist(), bench.wave.vgpr.tolist(), bench.wave.pc
    bench.run(text)
    assert (bench.wave.sgpr.tolist(), bench.wave.vgpr.tolist(), bench.wave.pc) == before


def test_the_mode_register(bench):
    bench.run("s_denorm_mode 12", "s_setreg_imm32_b32 hwreg(HW_REG_WAVE_MODE, 25, 1), 3")
    bench.run("s_getreg_b32 s0, hwreg(HW_REG_WAVE_MODE)")
    bench.run("s_getreg_b32 s1, hwreg(HW_REG_WAVE_MODE, 6, 2)")
    assert (bench["s0"], bench["s1"]) == (0x20000C0, 3)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["s_round_mode 0x1"], "rounding modes"),
        (["s_getreg_b32 s0, hwreg(HW_REG_WAVE_STATUS)"], "reading hwreg"),
        (["s_barrier_signal -2"], "barrier -2"),
        (["ds_load_b32 v0, v1 gds"], "the modifier gds"),
    ],
)
def test_what_cannot_be_honoured_is_named(bench, lines, message):
    with pytest.raises(Fault, match=f"unsupported-instruction: .*{message}"):
        bench.run(*lines)


@pytest.mark.parametrize(
    "select", ["s_set_vgpr_msb 0x81", "s_setreg_b32 hwreg(HW_REG_WAVE_MODE, 25, 1), s0"]
)
def test_banks_last_across_a_jump(bench, select):
    bench["s0"], bench["v257"] = 0x6000, 7
    bench.run(select, "s_branch 1", "v_mov_b32_e32 v2, v1")
    assert bench["v514"] == [7] * 32


def test_a_call_returns_to_the_next_instruction(bench):
    bench.load_at(0x7000)
    bench.wave.pc = 0x100
    bench.run("s_call_i64 s[0:1], 4")
    assert (bench["s[0:1]"], bench.wave.pc) == (0x7100, 0x110)
    bench.run("s_swap_pc_i64 s[0:1], s[0:1]")
    assert (bench["s[0:1]"], bench.wave.pc) == (0x7110, 0x100)
