from rocforge.core import bundled
from rocforge.devtools import coverage


def test_the_manual_has_the_share_of_llvms_instructions(toolchain):
    names = coverage.of_gfx1250(toolchain)
    covered = sum(map(coverage.is_covered, names))
    assert {"global_load_b32", "tensor_load_to_lds", "v_cubeid_f32"} <= names
    assert "v_mfma_f32_4x4x1f32" not in names
    text = (bundled.CHECKOUT / "docs/instructions.md").read_text()
    assert f"Of the {len(names):,} mnemonics" in text
    assert f"covers {covered:,}" in text
