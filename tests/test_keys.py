import errno
import os
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import nwaas
from nwaas.records import files
from nwaas.records.keys import PublicKey
from tests.conftest import cli


def test_keygen_makes_one_private_identity():
    first, second = nwaas.keygen("ACME", out="a.pub"), nwaas.keygen("Other", out="a.pub")
    assert (first.new, second.new, second.name, second.fingerprint) == (True, False, "ACME", first.fingerprint)
    assert stat.S_IMODE(Path("home/identity.key").stat().st_mode) == 0o600
    assert stat.S_IMODE(Path("home").stat().st_mode) == 0o700


def test_racing_keygens_agree():
    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(lambda _: nwaas.keygen().fingerprint, range(8)))) == 1


@pytest.mark.parametrize("passphrase", ["", "pässword"])
def test_openssl_reads_the_key(passphrase):
    cli("keygen", "--out", "a.pub", NWAAS_PASSPHRASE=passphrase)
    command = ["openssl", "pkey", "-in", "home/identity.key", "-passin", f"pass:{passphrase}", "-pubout"]
    assert subprocess.check_output(command) == Path("a.pub").read_bytes()
    assert nwaas.Home().encrypted == bool(passphrase)


def test_a_passphrase_protects_the_key_and_the_opening(story):
    cli("commit", story.model, "--out", "c.json", NWAAS_PASSPHRASE="right")
    assert "NWAAS_PASSPHRASE" in cli("audit", story.model, code=2).stderr
    assert "passphrase is wrong" in cli("audit", story.model, code=2, NWAAS_PASSPHRASE="wrong").stderr
    assert "Fingerprint" in cli("keygen").stdout
    key = nwaas.Auditor(model=story.model, home=nwaas.Home(passphrase="right")).kit.key
    for path in filter(Path.is_file, Path().rglob("*")):
        assert key not in path.read_bytes()
        assert key.hex().encode() not in path.read_bytes()


def test_a_lost_key_is_not_silently_replaced():
    nwaas.keygen()
    Path("home/identity.key").unlink()
    assert "Restore it" in cli("keygen", code=2).stderr


def test_no_commitment_without_its_opening(story):
    nwaas.keygen()
    Path("home/commitments").write_text("in the way")
    cli("commit", story.model, "--out", "c.json", code=2)
    assert not Path("c.json").exists()


def test_a_full_disk_leaves_nothing_behind(monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(nwaas.InputError, match="No space left"):
        files.create(Path("record"), b"data")
    assert not list(Path().iterdir())


def test_a_disk_without_hard_links_still_overwrites_nothing(monkeypatch):
    def unsupported(*_):
        raise OSError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(os, "link", unsupported)
    files.create(Path("record"), b"first")
    with pytest.raises(nwaas.InputError):
        files.create(Path("record"), b"second")
    assert Path("record").read_bytes() == b"first"


@pytest.mark.parametrize("raw", [bytes(32), b"\1" + bytes(31), b"\xec" + b"\xff" * 30 + b"\x7f"])
def test_low_order_keys_are_refused(raw):
    with pytest.raises(nwaas.InvalidRecordError, match="low order"):
        PublicKey(raw)


def test_a_key_as_windows_saves_it(story):
    Path("owner.pub").write_bytes(b"\xef\xbb\xbf" + story.keys["owner"].read_bytes().replace(b"\n", b"\r\n"))
    assert nwaas.verify(story.guilty.transcript, owner="owner.pub", verifier=story.keys["verifier"]).valid


def test_disclosing_to_a_fingerprint_or_a_wrong_file(story):
    fingerprint = nwaas.keygen().fingerprint
    with pytest.raises(nwaas.InputError, match=r"No \.pub file"):
        nwaas.disclose(story.commitment, to=fingerprint, out="sent", home=story.owner)
    with pytest.raises(nwaas.InputError, match="private key"):
        nwaas.disclose(story.commitment, to="home/identity.key", out="sent", home=story.owner)
    nwaas.keygen(out="lab.pub")
    assert nwaas.disclose(story.commitment, to=fingerprint, out="sent", home=story.owner) == fingerprint
