"""The executor and its reports, with small real commands, and the bundled pipeline's files."""

import json
import re
import shlex
import shutil
from http.server import BaseHTTPRequestHandler
from xml.etree import ElementTree

import pytest
from invoke.parser import Parser

from rocforge.core import bundled, documents, process
from rocforge.core.errors import UsageError
from rocforge.core.settings import Settings
from rocforge.devtools.pipeline import display
from rocforge.devtools.pipeline.definition import Job, Pipeline
from rocforge.devtools.pipeline.execute import Run
from rocforge.tasks import namespace

REPORT = """<testsuites><testsuite name="pytest" tests="3">
<testcase classname="m" name="good"/><testcase classname="m" name="absent"><skipped/></testcase>
<testcase classname="m" name="bad[a,b]"><failure message="1 | 2&#10;is 100% wrong"/></testcase>
</testsuite></testsuites>"""


def sh(name, script, **more):
    return Job(name, f"sh -c {shlex.quote(script)} {{junit}}", **more)


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Returns each step's status, and what was shown."""
    monkeypatch.delenv("GITHUB_ACTIONS", raising=False)
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "github.md"))

    def run(*jobs, cache="", **options):
        shown = []
        screen = display.choose(shown.append, tmp_path)
        settings = Settings(tmp_path / "home", cache=cache)
        outcomes = Run(settings, screen, tmp_path, tmp_path / "o ut", **options).execute(jobs)
        return [outcome.status for outcome in outcomes], "".join(shown)

    return run


def test_a_failure_skips_the_rest_unless_told_to_keep_going(run):
    jobs = [Job("a", "true"), Job("b", "no-such-program"), Job("c", "true")]
    statuses, shown = run(*jobs)
    assert statuses == ["pass", "fail", "skip"]
    assert "cannot run no-such-program" in shown
    assert run(*jobs, keep_going=True)[0] == ["pass", "fail", "pass"]


def test_a_value_stays_one_word(run, tmp_path):
    run(Job("a", "printf <%s> {recipe} {other}"), values={"recipe": "a b; $(c) {out}"})
    assert (tmp_path / "o ut/a.log").read_text().endswith("<a b; $(c) {out}><{other}>")


def test_a_step_that_lacks_something_is_skipped_unless_required(run, serve, monkeypatch):
    class StandInEngine(BaseHTTPRequestHandler):
        """A test double that answers only the greeting of Docker's API."""

        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"OK" if self.path.endswith("_ping") else b'{"ApiVersion": "1.41"}')

        def log_message(self, *_):
            pass

    class Silent(StandInEngine):
        def do_GET(self):
            pass

    monkeypatch.setenv("DOCKER_HOST", serve(Silent).replace("http", "tcp"))
    jobs = [Job("push", "true", needs="cache"), Job("box", "true", needs="engine")]
    statuses, shown = run(*jobs)
    assert statuses == ["skip", "skip"]
    assert "ROCFORGE_CACHE is not set" in shown
    assert "no container engine answers" in shown
    assert run(*jobs, required=["box"])[0] == ["skip", "fail"]
    monkeypatch.setenv("DOCKER_HOST", serve(StandInEngine).replace("http", "tcp"))
    assert run(*jobs, cache="somewhere")[0] == ["pass", "pass"]


def test_the_reports_hold_the_steps_and_their_tests(run, write, tmp_path, monkeypatch):
    monkeypatch.setenv("ROCFORGE_CACHE_TOKEN", "s3cret-s3cret")
    write("report", REPORT.replace("wrong", "s3cret-s3cret"))
    script = (
        r'cp report "$0"; printf "<a> ]]> \033[1m\001 \140\140\140 $ROCFORGE_CACHE_TOKEN"; exit 3'
    )
    _, shown = run(Job("first", "true"), sh("tests", script), Job("last", "true"))
    steps, tests = ElementTree.parse(tmp_path / "o ut/junit.xml").getroot()
    assert steps.attrib == {"name": "pipeline", "tests": "3", "failures": "1", "skipped": "1"}
    assert steps.find("*/failure").text.endswith("<a> ]]> \ufffd ``` ***")
    assert (tests.get("name"), len(tests)) == ("tests", 3)
    summary = (tmp_path / "o ut/summary.md").read_text()
    assert re.search(r"tests \| \*\*failed\*\* .* code 3; 1 passed, 1 failed, 1 skipped", summary)
    assert r"- m.bad\[a,b\]: 1 \| 2" in summary
    assert summary.endswith("***\n``````\n")
    assert "s3cret" not in shown + "".join(file.read_text() for file in tmp_path.glob("o ut/*"))


def test_an_earlier_runs_report_is_not_taken_for_this_ones(run, write, tmp_path):
    write("o ut/tests.junit", REPORT)
    run(Job("tests", "true"))
    assert len(ElementTree.parse(tmp_path / "o ut/junit.xml").getroot()) == 1


def test_github_gets_groups_annotations_and_a_summary(run, write, tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    write("report", REPORT)
    write("src/a.py", "")
    write("output", "::warning::only text\nsrc/a.py:7:1: F401 unused\nabsent.py:1: error: no\n")
    lines = run(sh("lint", 'cp report "$0"; cat output; false'))[1].splitlines()
    resume = "::" + lines[1].removeprefix("::stop-commands::") + "::"
    assert lines[0] == "::group::lint"
    assert lines.index("::warning::only text") < lines.index(resume) < lines.index("::endgroup::")
    assert lines[-3].startswith("::error title=lint failed::exit code 1%0A")
    assert lines[-2:] == [
        "::error title=m.bad[a%2Cb]::1 | 2%0Ais 100%25 wrong",
        "::error file=src/a.py,line=7::F401 unused",
    ]
    assert (tmp_path / "github.md").read_text() == (tmp_path / "o ut/summary.md").read_text()


@pytest.fixture(scope="module")
def pipeline():
    return documents.load(bundled.CHECKOUT / "ci/pipeline.yaml", Pipeline)


def test_steps_are_selected_in_the_pipelines_order(pipeline):
    def names(**choice):
        return [job.name for job in pipeline.select(**choice)]

    assert names(only=["gpu-smoke", "lint"]) == ["lint", "gpu-smoke"]
    assert {"gpu-smoke", "lint"}.isdisjoint(names(skip=["lint"]))
    assert "gpu-smoke" in names(require=["gpu-smoke"])
    with pytest.raises(UsageError, match="no step test") as failure:
        names(skip=["test"])
    assert failure.value.hint == "did you mean tests?"


def test_each_step_is_a_task_with_such_flags(pipeline):
    parser = Parser(namespace.to_contexts())
    for job in pipeline.steps:
        program, task, *arguments = shlex.split(job.run)
        assert (program, parser.parse_argv([task, *arguments])[0].name) == ("rocforge", task)


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ("[{name: a, run: x}, {name: a, run: y}]", "same name"),
        ("[{name: ../a, run: x}]", "letters"),
        ('[{name: a, run: "x \'"}]', "quotation"),
        ("[{name: a, run: x, needs: luck}]", "luck"),
    ],
)
def test_a_bad_pipeline_is_refused(write, steps, message):
    with pytest.raises(UsageError, match=f"p.yaml:1: .*{message}"):
        documents.load(write("p.yaml", f"steps: {steps}"), Pipeline)


@pytest.mark.integration
def test_the_task_runs_a_projects_own_pipeline(rocforge, write, tmp_path):
    steps = [{"name": "version", "run": "rocforge --version"}, {"name": "bad", "run": "false"}]
    write("ci/pipeline.yaml", json.dumps({"steps": steps}))
    result = rocforge("ci", GITHUB_ACTIONS="")
    assert (result.returncode, "failed at bad" in result.stderr) == (1, True)
    assert "| version | passed |" in (tmp_path / "dist/ci/summary.md").read_text()


@pytest.mark.integration
def test_actionlint_accepts_the_workflow(tmp_path):
    program = shutil.which("actionlint")
    if not program:
        if not shutil.which("micromamba"):
            pytest.skip("needs actionlint, or micromamba to fetch it")
        fetch = ["micromamba", "create", "-y", "-p", tmp_path / "env", "-c", "conda-forge"]
        if (result := process.run([*fetch, "actionlint"], check=False)).exit_code:
            pytest.skip(f"micromamba cannot fetch actionlint: {result.stderr[-200:]}")
        program = tmp_path / "env/bin/actionlint"
    folder = bundled.CHECKOUT / ".github"
    workflows = sorted(folder.glob("workflows/*.yml"))
    command = [program, "-config-file", folder / "actionlint.yaml", *workflows]
    assert workflows
    assert process.run(command, check=False).output == ""
