"""Both checkers, in strict mode, reject exactly the marked lines of the samples."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import aikit

SAMPLES = Path(__file__).parent / "samples"


@pytest.fixture
def project(tmp_path):
    """The samples beside the package as a wheel lays it out, so that no link is needed."""
    shutil.copytree(SAMPLES, tmp_path / "samples")
    package = tmp_path / "aikit"
    skipped = shutil.ignore_patterns("__pycache__", "blackboard", "services")
    shutil.copytree(Path(aikit.__file__).parent, package, ignore=skipped)
    for name in ("blackboard", "services"):
        shutil.copytree(SAMPLES.parents[2] / name, package / name, ignore=skipped)
    return tmp_path


def marked_lines():
    return {
        (sample.name, number)
        for sample in SAMPLES.glob("*.py")
        for number, line in enumerate(sample.read_text().splitlines(), 1)
        if line.endswith("# rejected")
    }


def run(project, *command):
    done = subprocess.run(
        [sys.executable, "-m", *command], cwd=project, capture_output=True, text=True
    )
    return done.stdout


@pytest.mark.slow
def test_mypy_rejects_exactly_the_marked_lines(project):
    output = run(project, "mypy", "--strict", "--follow-imports=silent", "samples")
    errors = re.findall(r"(\w+\.py):(\d+): error", output)
    assert {(name, int(line)) for name, line in errors} == marked_lines(), output


@pytest.mark.slow
def test_pyright_rejects_exactly_the_marked_lines(project):
    settings = {"include": ["samples"], "typeCheckingMode": "strict"}
    (project / "pyrightconfig.json").write_text(json.dumps(settings))
    output = run(project, "pyright", "--outputjson", "--pythonpath", sys.executable)
    errors = {
        (Path(each["file"]).name, each["range"]["start"]["line"] + 1)
        for each in json.loads(output)["generalDiagnostics"]
    }
    assert errors == marked_lines(), output
