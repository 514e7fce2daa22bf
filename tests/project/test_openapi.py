import subprocess
import sys
from pathlib import Path

from kenshot.api.app import create_app
from kenshot.api.openapi import as_yaml
from kenshot.settings import Settings
from tests.conftest import ROOT


def test_openapi_yaml_is_that_of_the_app():
    written = (ROOT / "openapi.yaml").read_text(encoding="utf-8")
    assert written == as_yaml(create_app(Settings())), "run `make openapi`"


def test_no_generated_request_gets_a_500_or_an_undocumented_answer(server, tmp_path):
    episode = server.api.create(id="fuzzed")
    support = server.api.supports(episode)[0]["id"]
    (tmp_path / "schemathesis.toml").write_text(
        f'[parameters]\n"path.episode_id" = "fuzzed"\n"path.support_id" = "{support}"\n'
    )
    conformance = (
        f"{part}_conformance" for part in ("status_code", "content_type", "response_schema")
    )
    checks = ",".join(["not_a_server_error", *conformance])
    command = [Path(sys.executable).with_name("schemathesis"), "run", ROOT / "openapi.yaml"]
    command += ["--url", server.url, "--checks", checks, "--seed", "1", "--max-examples", "25"]
    command += ["--phases", "examples,coverage,fuzzing", "--suppress-health-check", "all"]
    # Deleting comes last, so that the other operations find their episode.
    for selection in "--exclude-method", "--include-method":
        run = subprocess.run(
            [*command, selection, "DELETE"], cwd=tmp_path, capture_output=True, text=True
        )
        assert run.returncode == 0, run.stdout[-8000:] + run.stderr
    assert "Traceback" not in server.log
