"""The README's commands and the examples run, and the docs name every option and link to what exists."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import safetensors.torch
from spandrel.architectures.Compact import Compact

from nwaas.cli import main
from tests.conftest import ROOT

PAGES = sorted(path for folder in (".", "docs", "protocol") for path in (ROOT / folder).glob("*.md"))


def test_the_readmes_commands_run():
    state = Compact(num_feat=16, num_conv=2, upscale=2).state_dict()
    safetensors.torch.save_file(state, "model.safetensors")
    safetensors.torch.save_file({name: tensor.half() for name, tensor in state.items()}, "suspect.safetensors")
    script = "\n".join(
        re.findall(r"^nwaas [a-z]+ .*(?:\.pub|\.safetensors).*$", (ROOT / "README.md").read_text(), re.M)
    )
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-ec", script], env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "Verdict: copy" in done.stdout
    assert list(Path().glob("suspect-*.report.html"))


def test_the_example_runs():
    done = subprocess.run([sys.executable, ROOT / "examples/three_roles.py"], capture_output=True, text=True)
    assert "stolen: copy, score 1.00, valid: True" in done.stdout, done.stderr
    assert "stranger: no-evidence" in done.stdout or "stranger: inconclusive" in done.stdout


def test_the_reference_lists_every_option():
    synopsis = (ROOT / "docs/reference.md").read_text().split("```")[1]
    listed = {each.split()[0]: set(re.findall(r"--[a-z-]+", each)) for each in synopsis.split("nwaas ")[1:]}
    assert listed == {
        name: {option for each in command.params for option in each.opts if option.startswith("--")} - {"--device"}
        for name, command in main.commands.items()
    }


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
