import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

import nwaas
from benchmarks.disguises import Wrapped
from benchmarks.forgery import flipped
from tests.conftest import cli

pytestmark = pytest.mark.needs("chromium", "pdftotext")
HOSTILE = "<img src=x onerror=alert(1)>"


def printed(page):
    page.pdf(path="report.pdf", format="Letter")
    return subprocess.run(["pdftotext", "report.pdf", "-"], capture_output=True, text=True).stdout.split("\f")[:-1]


def test_the_judge_gets_one_page_and_the_expert_an_annex(story, browse):
    transcript = shutil.copy(story.guilty.transcript, "case.transcript.zip")
    cli("report", transcript, *story.pins)
    page = browse("case.report.html")
    assert page.locator("#finding img").evaluate_all("all => all.map(image => image.naturalWidth > 100)") == [True] * 2
    assert page.locator("svg rect").count() > 5
    first, *annex = (" ".join(text.split()) for text in printed(page))
    for words in (
        "Finding: related",
        "This suspect",
        "innocent pairs were accused",
        "self-declared",
        "doesn't show",
        "public parent",
    ):
        assert words in first
    assert annex[0].startswith("Annex")
    assert "902(13)" in annex[-1]
    assert "admissib" not in page.content()
    command = shlex.split(page.locator("pre").inner_text().splitlines()[0])
    assert "Valid:" in cli(*command[1:]).output


def test_other_peoples_words_stay_text_and_on_the_first_page(story, browse):
    nwaas.keygen(HOSTILE * 7)
    nwaas.commit(story.model, released="2020-01-01", source=HOSTILE * 30, steps=0)
    name = shutil.copy(story.folder / "fine-tuned-copy.safetensors", f"{HOSTILE}\u202e.safetensors")
    done = nwaas.audit(f"{name}{story.factory}", first_seen="2021-01-01", source=HOSTILE * 30, controls=[story.model])
    cli("report", done.transcript, "--out", "r.html", code=3)
    page = browse("r.html")
    assert page.locator("img").count() == 2
    assert f"{HOSTILE}\\u202e" in page.inner_text("#finding")
    assert "Anyone could have made this record" in page.inner_text(".warning")
    assert printed(page)[1].startswith("Annex")


def test_a_suspect_that_gave_no_answer(story, browse):
    nwaas.report(story.auditor.audit(Wrapped(None, lambda _, x: x / 0)).transcript, out="r.html")
    assert "gave no mark" in browse("r.html").inner_text("#finding")


def test_an_invalid_record_gets_no_report(story):
    data = story.guilty.transcript.read_bytes()
    Path("bad.zip").write_bytes(flipped(data, len(data) // 2))
    cli("report", "bad.zip", *story.pins, code=1)
    assert not list(Path().glob("*.html"))
