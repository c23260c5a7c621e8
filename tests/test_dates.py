import base64
import json
import shutil
import subprocess
import time
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import pytest

import nwaas
from benchmarks import forgery
from benchmarks.authority import authority, on_loopback
from tests.conftest import cli


@pytest.fixture
def tsa():
    with authority(Path("tsa")) as running:
        yield running


def soon():
    """A time that is after everything so far, and no longer in the future."""
    time.sleep(2)
    return datetime.now(UTC).isoformat()


def verified(transcript, *options):
    return json.loads(cli("verify", transcript, "--json", *options, code=3).stdout)


def audited(story, *options, **env):
    return json.loads(cli("audit", story.copy, "--json", *options, **env).stdout)


def test_priority_needs_a_trusted_timestamp_before_the_attested_date(story):
    with authority(Path("tsa"), lifetime=timedelta(days=1)) as tsa, authority(Path("other"), "Other") as other:
        cli("commit", story.model, "--tsa", tsa.url, "--released", "2020-01-31", "--source", "our blog")
        later = audited(story, "--first-seen", soon(), "--source", "a hub", "--tsa", tsa.url, "--tsa-root", tsa.root)
    assert later["priority"] == "owner-first"
    trusted = verified(later["transcript"], "--tsa-root", tsa.root)
    assert trusted["priority"] == "owner-first"
    assert trusted["committed_at"]["authority"] == trusted["audited_at"]["authority"] == "CN=Test root"
    assert 'release on 2020-01-31 (self-declared), citing "our blog"' in trusted["explanation"]
    for roots in ((), ("--tsa-root", other.root)):
        assert verified(later["transcript"], *roots)["priority"] == "unproven"
        assert "timestamped by" not in cli("verify", later["transcript"], *roots, code=3).output
    for attested in (("--first-seen", date.today() - timedelta(1), "--source", "a hub"), ()):
        assert audited(story, *attested, "--tsa-root", tsa.root)["priority"] == "unproven"


def test_a_timestamp_outlives_its_certificate(story):
    transcript = shutil.copy(story.guilty.transcript, ".")
    with authority(Path("tsa"), lifetime=timedelta(seconds=3)) as tsa:
        cli("stamp", transcript, "--tsa", tsa.url)
    time.sleep(3.5)
    assert subprocess.run(["openssl", "verify", "-CAfile", tsa.root, "tsa/signer.pem"], capture_output=True).returncode
    assert "timestamped by CN=Test root" in cli("verify", transcript, *story.pins, "--tsa-root", tsa.root).output


def reply_in(encoded):
    (reply,) = json.loads(encoded)["verificationMaterial"]["timestampVerificationData"]["rfc3161Timestamps"]
    return base64.b64decode(reply["signedTimestamp"])


def test_a_backdated_timestamp_is_invalid(story, tsa):
    transcript = nwaas.stamp(story.guilty.transcript, tsa=tsa.url, out="stamped.zip")
    audit = forgery.members_of(transcript)[forgery.AUDIT]
    reply, year = reply_in(audit), datetime.now(UTC).strftime("\x0f%Y").encode()
    backdated = audit.replace(*map(base64.b64encode, (reply, reply.replace(year, b"\x0f2001", 1))))
    forged = forgery.forged(transcript, Path("f.zip"), {forgery.AUDIT: backdated})
    assert "A timestamp claims CN=Test root" in cli("verify", forged, "--tsa-root", tsa.root, code=1).output
    assert "2001" not in verified(forged)["audited_at"]["time"]


def test_openssl_accepts_our_timestamp(story, tsa):
    encoded = nwaas.stamp(story.commitment, tsa=tsa.url, out="c.json").read_bytes()
    Path("reply").write_bytes(reply_in(encoded))
    Path("signature").write_bytes(base64.b64decode(json.loads(encoded)["dsseEnvelope"]["signatures"][0]["sig"]))
    command = ["openssl", "ts", "-verify", "-data", "signature", "-in", "reply", "-CAfile", tsa.root]
    assert "Verification: OK" in subprocess.run(command, capture_output=True, text=True).stdout


@pytest.mark.needs("cosign")
def test_cosign_accepts_our_signature_and_timestamp(story, tsa):
    nwaas.stamp(story.commitment, tsa=tsa.url, out="c.json")

    def cosign(model, root):
        chain = [
            {"rawBytes": "".join(path.read_text().splitlines()[1:-1])} for path in (root.with_name("signer.pem"), root)
        ]
        trusted = {"certChain": {"certificates": chain}, "validFor": {"start": "2020-01-01T00:00:00Z"}, "uri": tsa.url}
        media = "application/vnd.dev.sigstore.trustedroot+json;version=0.1"
        Path("root.json").write_text(json.dumps({"mediaType": media, "timestampAuthorities": [trusted]}))
        options = ["--bundle", "c.json", "--key", story.keys["owner"], "--type", "urn:nwaas:commitment:1"]
        options += ["--insecure-ignore-tlog", "--trusted-root", "root.json", "--use-signed-timestamps"]
        return subprocess.run(["cosign", "verify-blob-attestation", *options, model], capture_output=True, text=True)

    assert "Verified OK" in cosign(story.weights, tsa.root).stderr
    assert cosign(story.folder / "innocent.safetensors", tsa.root).returncode
    with authority(Path("other")) as other:
        assert cosign(story.weights, other.root).returncode


@pytest.mark.parametrize(("status", "body", "message"), [(503, b"", "HTTP 503"), (200, b"<html>", "no timestamp")])
def test_an_authority_that_fails_costs_no_work(story, tsa, status, body, message):
    with on_loopback(lambda *_: (status, {}, body)) as broken:
        output = cli("commit", story.model, "--tsa", broken, code=2).output
    assert message in output
    assert "is written, without a timestamp" in output
    cli("stamp", "owner.commitment.json", "--tsa", tsa.url)
    assert audited(story, "--tsa-root", tsa.root)["committed_at"]["authority"]


def test_a_fresh_mark_keeps_the_date(story, tsa):
    first = nwaas.commit(story.model, tsa=tsa.url, steps=0)
    seen = soon()
    second = nwaas.commit(story.model, supersedes=first.path, steps=0, out="../second.json")
    third = nwaas.commit(story.model, supersedes=second.path, steps=0)
    assert third.content.secrets["key"] != first.content.secrets["key"]
    found = audited(story, "--first-seen", seen, "--source", "a hub")
    assert found["commitment"] == third.id
    assert verified(found["transcript"], "--tsa-root", tsa.root)["priority"] == "owner-first"


def test_another_model_or_owner_cannot_inherit_a_date(story):
    with pytest.raises(nwaas.InputError, match="another key signed"):
        nwaas.commit(story.model, supersedes=story.commitment)
    with pytest.raises(nwaas.InputError, match="weights are not the committed ones"):
        nwaas.commit(story.innocent, supersedes=story.commitment, home=story.owner)
    own = nwaas.commit(story.innocent, home=story.owner, steps=0).path
    earlier = json.loads(story.commitment.read_bytes())
    own.write_bytes(forgery.signed_again(own.read_bytes(), story.owner.key, lambda c: c.update(supersedes=earlier)))
    assert "can't supersede" in cli("audit", story.copy, code=1).output


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--released", "31/01/2020", "--source", "x"), "2026-05-31"),
        (("--released", "2999-01-01", "--source", "x"), "future"),
        (("--released", "2020-01-31"), "go together"),
        (("--tsa", "freetsa.org"), "https://"),
    ],
)
def test_bad_dates_and_addresses_fail_before_any_work(story, options, message):
    assert message in cli("commit", story.model, *options, code=2).output
    assert not list(Path().glob("*.json"))
