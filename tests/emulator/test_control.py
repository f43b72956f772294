import pytest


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
    before = list(bench.wave.sgpr), bench.wave.vgpr.tolist(), bench.wave.pc
    bench.run(text)
    assert (bench.wave.sgpr, bench.wave.vgpr.tolist(), bench.wave.pc) == before
