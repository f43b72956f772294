import pytest

from rocforge.emulator.disassembly import disassemble

OPERANDS = "v[0:7], v[8:23], v[24:39], v[0:7]"


@pytest.mark.parametrize(
    ("text", "first_word"),
    [
        (f"v_wmma_scale_f32_16x16x128_f8f6f4 {OPERANDS}, v40, v41", "000035cc"),
        (f"v_wmma_scale16_f32_16x16x128_f8f6f4 {OPERANDS}, v[40:41], v[42:43]", "00003acc"),
    ],
)
def test_a_scaled_wmma_is_decoded_as_later_compilers_encode_it(
    compile_c, toolchain, text, first_word
):
    code = compile_c(
        f'KERNEL test() {{ __asm__ volatile("{text}\\n{text}"); }}'.replace("\n", r"\n")
    )
    later = bytearray(code)
    for start in (code.index(bytes.fromhex(first_word)), code.rindex(bytes.fromhex(first_word))):
        later[start + 7] = 0x02  # the third source, from v0 to the constant 0
    listing = disassemble(bytes(later), toolchain.tool("llvm-objdump"), "gfx1250")
    assert [instruction.text for instruction in listing.values()].count(text) == 2
