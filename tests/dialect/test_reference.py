import subprocess

from rocforge.core import bundled


def test_the_reference_page_is_up_to_date(toolchain):
    script = "dialect/utils/generate-reference.sh"
    page = subprocess.check_output([bundled.ROOT / script, toolchain.prefix], text=True)
    assert "tdm.make_descriptor" in page
    assert page == (bundled.ROOT / "docs/dialect-reference.md").read_text(), (
        f'run: {script} "$(./run prefix)" > docs/dialect-reference.md'
    )
