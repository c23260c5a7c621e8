import json
import os
import pty
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

import nwaas
from benchmarks.images import OFFLINE_VERIFY
from tests.conftest import cli


def lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_three_parties_in_three_homes(story):
    homes = {role: {"NWAAS_HOME": f"{role} home"} for role in ("owner", "verifier", "court")}
    for role in ("owner", "verifier"):
        cli("keygen", "--name", role, "--out", f"{role}.pub", **homes[role])
    shutil.copy(story.weights, "modèle @ 2.safetensors")
    before = Path("modèle @ 2.safetensors").read_bytes()
    committed = cli("commit", f"modèle @ 2.safetensors{story.factory}", "--text", "ACME 2027", **homes["owner"])
    assert "Publish this file: modèle @ 2.commitment.json" in committed.stdout
    assert committed.stdout.strip().endswith("owner home")
    sent = cli("disclose", "modèle @ 2.commitment.json", "--to", "verifier.pub", "--out", "x", **homes["owner"])
    assert "a transcript reveals them" in sent.stdout

    copy, innocent = lines(cli("audit", story.copy, story.innocent, "--json", "--out", "a/b", **homes["verifier"]))
    assert (copy["suspect"], copy["verdict"], innocent["verdict"]) == (story.copy, "related", "no-evidence")
    assert copy["nccd"] > 0.5 > innocent["nccd"]
    assert Image.open(copy["picture"]).width > 700

    pins = ("--owner", "owner.pub", "--verifier", copy["verifier"])
    (checked,) = lines(cli("verify", copy["transcript"], *pins, "--suspect", story.copy, "--json", **homes["court"]))
    assert checked | {"status": "valid", "verdict": "related", "self_audit": False, "priority": "unproven"} == checked
    assert (checked["score"], checked["ncc"]) == (copy["score"], copy["ncc"])
    assert not Path("court home").exists()
    assert Path("modèle @ 2.safetensors").read_bytes() == before


def test_one_home_needs_no_options_and_is_a_self_audit(story):
    cli("commit", story.model)
    text = cli("audit", story.model).stdout
    assert ": copy" in text
    assert "self-audit" in text
    assert "Next:" in text


def test_a_copy_of_the_home_works_elsewhere(story):
    shutil.copytree(story.owner.path, "moved")
    cli("disclose", story.commitment, "--to", story.keys["verifier"], "--out", "sent", NWAAS_HOME="moved")
    assert nwaas.Auditor(story.commitment, opening="sent", model=story.model, home=story.verifier).kit.key


def test_exit_codes_of_verify(story):
    transcript = story.guilty.transcript
    assert "Valid" in cli("verify", transcript, *story.pins).stdout
    assert "Valid" not in cli("verify", transcript, code=3).stdout
    assert "--verifier" in cli("verify", transcript, *story.pins[:2], code=3).stdout
    assert "owner's key differs" in cli("verify", transcript, "--owner", story.keys["verifier"], code=1).stderr
    assert "not the audited file" in cli("verify", transcript, *story.pins, "--suspect", story.weights, code=1).stderr
    assert lines(cli("verify", story.commitment, "--json", code=1))[0]["status"] == "invalid"
    assert "No such file" in cli("verify", "missing.zip", code=2).stderr
    assert "whole fingerprint" in cli("verify", transcript, "--owner", "SHA256:abc", code=2).stderr


def test_a_bad_suspect_does_not_stop_the_others(story):
    Path("empty.pth").touch()
    result = cli("audit", "empty.pth", story.copy, "--json", code=2, **story.hand_over())
    assert [line["verdict"] for line in lines(result)] == [None, "related"]
    assert "empty.pth is empty" in result.stderr


def test_a_suspect_without_a_class_gets_the_owners(story):
    result = cli("audit", story.folder / "innocent.safetensors", "--model", story.model, **story.hand_over())
    assert ": no-evidence" in result.stdout
    assert "Not ruled out" in result.stdout


def test_the_owners_class_is_not_run_unless_named(story):
    env = story.hand_over()
    shutil.copy(story.folder / "upscaler.py", ".")
    assert "--model owner.safetensors@FILE.py:Upscaler" in cli("audit", story.weights, code=2, **env).stderr


def test_audit_says_what_is_missing(story):
    assert "no commitment" in cli("audit", story.copy, code=2).stderr
    shutil.copy(story.commitment, ".")
    assert "nwaas disclose" in cli("audit", story.copy, code=2).stderr
    shutil.copy(story.opening, ".")
    assert "is sealed to" in cli("audit", story.copy, code=2).stderr
    assert "--model" in cli("audit", story.copy, code=2, NWAAS_HOME=str(story.verifier.path)).stderr
    cli("commit", story.innocent)
    assert "several commitments" in cli("audit", story.copy, code=2).stderr


def test_nothing_is_overwritten(story):
    Path("taken").write_text("precious")
    cli("keygen", "--out", "taken", code=2)
    cli("commit", story.model, "--out", "taken", code=2)
    owner = {"NWAAS_HOME": str(story.owner.path)}
    cli("disclose", story.commitment, "--to", story.keys["verifier"], "--out", "taken", code=2, **owner)
    assert Path("taken").read_text() == "precious"


def test_control_characters_in_a_name_are_shown_and_not_obeyed(story):
    shutil.copy(story.weights, "a\x1b[2J\nVerdict: copy.safetensors")
    result = cli("audit", f"a\x1b[2J\nVerdict: copy.safetensors{story.factory}", **story.hand_over())
    text = cli("verify", next(Path().glob("*.zip")), code=3).stdout
    assert "a\\x1b[2J\\nVerdict" in result.stdout
    assert "a\\x1b[2J\\nVerdict" in text


def test_verify_imports_no_torch_and_opens_no_socket(story):
    assert subprocess.run([sys.executable, "-c", OFFLINE_VERIFY, story.guilty.transcript]).returncode == 0


@pytest.mark.parametrize("arguments", [["--help"], ["commit"], ["commit", "m", "--text", "a", "--mark", "b"]])
def test_help_and_usage_errors_import_no_torch(arguments):
    done = subprocess.run([sys.executable, "-X", "importtime", "-m", "nwaas", *arguments], capture_output=True)
    assert b"Usage:" in done.stdout + done.stderr
    assert b" torch" not in done.stderr


def test_a_terminal_is_asked_for_a_passphrase():
    master, terminal = pty.openpty()
    command = [sys.executable, "-m", "nwaas", "keygen"]
    with subprocess.Popen(command, stdin=terminal, stdout=terminal, stderr=terminal, start_new_session=True) as process:
        for _ in range(2):
            seen = b""
            while not seen.rstrip().endswith(b":"):
                seen += os.read(master, 1024)
            os.write(master, b"open sesame\n")
    assert process.returncode == 0
    assert nwaas.Home().encrypted
    assert nwaas.Home(passphrase="open sesame").key


def test_demo_leaves_the_users_home_alone():
    text = cli("demo", "--out", "demo").stdout
    for expected in ("fine-tuned-copy.safetensors: related", "innocent.safetensors: no-evidence", "Valid:", "Invalid:"):
        assert expected in text
    assert not Path("home").exists()
