import os
import shutil
from dataclasses import dataclass
from pathlib import Path

if "PYTEST_XDIST_WORKER" in os.environ:  # Workers share the cores, so each takes one.
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import pytest
import safetensors.torch
import torch
from click.testing import CliRunner
from hypothesis import settings

import nwaas
from benchmarks import zoo
from nwaas.cli import main
from nwaas.jobs.demo import train_cast
from nwaas.models.toy import Upscaler

ROOT = Path(__file__).parents[1]
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.register_profile("long", deadline=None, max_examples=1000, database=None)
settings.load_profile("seeded")

EVERYTHING = "NWAAS_TEST_EVERYTHING" in os.environ
needs_zoo = pytest.mark.skipif(not zoo.ZOO.exists() and not EVERYTHING, reason="the zoo is not here: set NWAAS_ZOO")


def pytest_runtest_setup(item):
    """CI runs everything. Elsewhere a test is skipped if it needs the Hub, or a program that isn't installed."""
    missing = [name for mark in item.iter_markers("needs") for name in mark.args if not shutil.which(name)]
    if not EVERYTHING and (missing or item.get_closest_marker("hub")):
        pytest.skip(f"needs {', '.join(missing) or 'the Hub'}")


@pytest.fixture
def browse():
    """Open a file in Chromium. The page may ask for nothing else, and may raise no dialog or error."""
    from playwright.sync_api import sync_playwright

    events = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        for event in ("dialog", "pageerror", "console"):
            page.on(event, lambda happened: events.append(happened))
        page.on("request", lambda request: request.is_navigation_request() or events.append(request.url))
        yield lambda path: (page.goto(Path(path).absolute().as_uri()), page)[1]
    assert events == []


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NWAAS_HOME", str(tmp_path / "home"))
    monkeypatch.delenv("NWAAS_PASSPHRASE", raising=False)
    torch.manual_seed(0)


def cli(*arguments, code=0, **env):
    result = CliRunner().invoke(main, list(map(str, arguments)), env=env, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


@dataclass
class Story:
    """A committed upscaler, its copy and a stranger, with an audit of each by a third party."""

    folder: Path
    model: str
    copy: str
    innocent: str

    def __post_init__(self):
        self.owner, self.verifier = (nwaas.Home(self.folder / name) for name in ("owner-home", "verifier-home"))
        self.keys = {role: self.folder / f"{role}.pub" for role in ("owner", "verifier")}
        self.pins = ("--owner", self.keys["owner"], "--verifier", self.keys["verifier"])
        self.commitment, self.opening = self.folder / "c.json", self.folder / "opening"
        self.weights, self.factory = self.folder / "owner.safetensors", f"@{self.folder / 'upscaler.py'}:Upscaler"
        nwaas.keygen("Owner", out=self.keys["owner"], home=self.owner)
        nwaas.keygen("Verifier", out=self.keys["verifier"], home=self.verifier)
        nwaas.commit(self.model, text="ACME 2027", out=self.commitment, home=self.owner)
        nwaas.disclose(self.commitment, to=self.keys["verifier"], out=self.opening, home=self.owner)
        self.auditor = nwaas.Auditor(self.commitment, opening=self.opening, model=self.model, home=self.verifier)
        self.guilty, self.cleared = (self.auditor.audit(suspect, self.folder) for suspect in (self.copy, self.innocent))

    def module(self, name="owner"):
        module = Upscaler()
        module.load_state_dict(safetensors.torch.load_file(self.folder / f"{name}.safetensors"))
        return module

    def hand_over(self):
        """Put what a verifier is sent into the current folder, and return the verifier's environment."""
        for path in (self.commitment, self.opening, self.weights):
            shutil.copy(path, ".")
        return {"NWAAS_HOME": str(self.verifier.path)}


@pytest.fixture(scope="session")
def story(tmp_path_factory):
    folder = tmp_path_factory.mktemp("story")
    return Story(folder, *train_cast(folder))
