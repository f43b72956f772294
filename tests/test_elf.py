import os

from rocforge.core import elf, process


def test_a_program_keeps_its_own_library_and_a_hard_link_its_contents(toolchain, write, tmp_path):
    clang = toolchain.tool("clang")
    for name, value in (("own", 1), ("other", 2)):
        source = write(f"{name}/v.c", f"int v(void) {{ return {value}; }}")
        process.run([clang, "-shared", source, "-o", source.with_name("libv.so")])
    main = write("main.c", "int v(void); int main(void) { return v(); }")
    program, link = tmp_path / "program", tmp_path / "link"
    runpath = "-Wl,--enable-new-dtags,-rpath,$ORIGIN/own"
    process.run([clang, main, f"-L{tmp_path}/own", "-lv", runpath, "-o", program])
    program.chmod(0o555)
    os.link(program, link)

    elf.runpath_to_rpath(program)
    env = {"LD_LIBRARY_PATH": str(tmp_path / "other")}
    assert [process.run([p], env=env, check=False).exit_code for p in (program, link)] == [1, 2]
    assert program.stat().st_mode == link.stat().st_mode
