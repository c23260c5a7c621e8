import base64
import io
import json
import socket
import subprocess
import zipfile
from pathlib import Path

import pytest
import safetensors.numpy
from cryptography.hazmat.primitives import serialization
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from securesystemslib.dsse import Envelope
from securesystemslib.exceptions import VerificationError
from securesystemslib.signer import SSlibKey

import nwaas
from benchmarks.forgery import (
    AUDIT,
    COMMITMENT,
    flipped,
    forged,
    members_of,
    payload_of,
    signed_again,
    with_signed_byte_changed,
)
from nwaas.records import bundle, strict_json
from nwaas.records.transcript import answer_hashes

shares_a_folder = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def refusal(story, changes):
    with pytest.raises(nwaas.InvalidRecordError) as caught:
        nwaas.verify(forged(story.guilty.transcript, Path("forged.zip"), changes), **story.keys)
    return str(caught.value)


def edited(story, edit):
    return {AUDIT: signed_again(members_of(story.guilty.transcript)[AUDIT], story.verifier.key, edit)}


@pytest.mark.parametrize(("member", "role"), [(COMMITMENT, "owner"), (AUDIT, "verifier")])
def test_other_tools_accept_the_envelope(story, member, role):
    document = json.loads(members_of(story.guilty.transcript)[member])["dsseEnvelope"]
    signature, keyid = base64.b64decode(document["signatures"][0]["sig"]), document["signatures"][0]["keyid"]
    envelope = Envelope.from_dict(document)
    public = serialization.load_pem_public_key(story.keys[role].read_bytes())
    assert envelope.verify([SSlibKey.from_crypto(public, keyid)], 1)

    Path("message").write_bytes(envelope.pae())
    Path("signature").write_bytes(signature)
    command = ["openssl", "pkeyutl", "-verify", "-pubin", "-inkey", story.keys[role], "-rawin", "-in", "message"]
    assert b"Verified Successfully" in subprocess.check_output([*command, "-sigfile", "signature"])

    envelope.payload += b" "
    with pytest.raises(VerificationError):
        envelope.verify([SSlibKey.from_crypto(public, keyid)], 1)


@shares_a_folder
@given(data=st.data(), where=st.floats(0, 1, exclude_max=True))
def test_any_signed_byte_changed(story, data, where):
    members = members_of(story.guilty.transcript)
    name = data.draw(st.sampled_from(sorted(members.keys() - {"opening/salts.json"})))
    message = refusal(story, {name: with_signed_byte_changed(name, members[name], where)})
    assert any(word in message for word in (name.rpartition("/")[2], "signature", "malformed", "public key"))


@shares_a_folder
@given(name=st.sampled_from([AUDIT, COMMITMENT, "opening/salts.json"]), where=st.floats(0, 1, exclude_max=True))
def test_any_byte_around_the_signatures_changed(story, name, where):
    data = members_of(story.guilty.transcript)[name]
    assert refusal(story, {name: flipped(data, int(where * len(data)))})


@shares_a_folder
@given(position=st.integers(-1200, 120), value=st.integers(0, 255))
def test_a_damaged_container_is_refused_or_reads_the_same(story, position, value):
    data = bytearray(story.guilty.transcript.read_bytes())
    data[position] = value
    Path("damaged.zip").write_bytes(data)
    try:
        findings = nwaas.verify("damaged.zip").findings
    except nwaas.InvalidRecordError:
        return
    assert findings == story.guilty.findings


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (
            lambda a: a["findings"]["challenge"].update(verdict="copy"),
            "verdict is recorded as copy, but the answers give related",
        ),
        (lambda a: a["findings"]["challenge"].update(score=0.999), "score is recorded as 0.999"),
        (lambda a: a["findings"]["mark"].update(ncc=1), "ncc is recorded as 1"),
        (lambda a: a["findings"].update(priority="proven"), "priority"),
        (lambda a: a.update(nonce="0" * 64), "don't follow from the answers"),
        (lambda a: a.update(scoring=99), "scoring version 99"),
        (lambda a: a.update(commitment="0" * 64), "not the one that the verifier signed for"),
        (lambda a: a["model"]["identity"].update(tensors="0" * 64), "doesn't match the commitment"),
        (lambda a: a["suspect"]["identity"].update(tensors="0" * 64), "subject"),
        (lambda a: a["suspect"].update(failure="none"), "wrong files of answers"),
        (lambda a: a.update(note="guilty"), "unknown field"),
    ],
)
def test_edited_and_signed_again_by_the_verifier(story, edit, message):
    assert message in refusal(story, edited(story, edit))


def test_answers_cut_down_to_the_best_probes(story):
    members = members_of(story.guilty.transcript)
    answers = {}
    for name in ("model.safetensors", "suspect.safetensors"):
        tensors = safetensors.numpy.load(members[f"answers/{name}"])
        answers[name] = safetensors.numpy.save(tensors | {"challenge": tensors["challenge"][:3]})
    changes = edited(story, lambda audit: audit.update(answers=answer_hashes(answers)))
    assert "wrong shape" in refusal(story, changes | {f"answers/{name}": data for name, data in answers.items()})


def test_parts_from_another_valid_record(story):
    swapped = members_of(story.cleared.transcript)["answers/suspect.safetensors"]
    assert "answers/suspect.safetensors differs" in refusal(story, {"answers/suspect.safetensors": swapped})
    assert "nobody signed" in refusal(story, {"verdict.txt": b"copy"})


def test_a_commitment_signed_again_by_someone_else(story):
    thief, original = story.verifier.key, story.commitment.read_bytes()
    assert "signature is wrong" in refusal(story, {COMMITMENT: signed_again(original, thief, lambda _: None)})
    claimed = signed_again(original, thief, lambda c: c["signer"].update(public_key=thief.public.raw.hex()))
    identifier = bundle.check(claimed, type(story.guilty.commitment)).id
    changes = edited(story, lambda audit: audit.update(commitment=identifier))
    assert "opening doesn't match" in refusal(story, changes | {COMMITMENT: claimed})


@pytest.mark.parametrize(("insert", "message"), [(b'"scoring": 2,', "duplicate key"), (b'"x": NaN,', "NaN")])
def test_ambiguous_json_validly_signed(story, insert, message):
    payload = payload_of(members_of(story.guilty.transcript)[AUDIT]).replace(b'"scoring"', insert + b'"scoring"')
    assert message in refusal(story, {AUDIT: strict_json.encode(bundle.wrap(payload, story.verifier.key))})


def test_limits(story):
    assert "malformed" in refusal(story, {AUDIT: b"[" * 100_000})
    assert "over the limit" in refusal(story, {AUDIT: b" " * (2 << 20)})
    assert "over the limit" in refusal(story, {f"answers/{n}": b"" for n in range(1100)})
    buffer = io.BytesIO(story.guilty.transcript.read_bytes())
    with zipfile.ZipFile(buffer, "a") as archive, pytest.warns(UserWarning, match="Duplicate"):
        archive.writestr(AUDIT, b"{}")
    Path("twice.zip").write_bytes(buffer.getvalue())
    with pytest.raises(nwaas.InvalidRecordError, match="two members of one name"):
        nwaas.verify("twice.zip")


def test_records_name_no_path_and_no_host(story):
    members = members_of(story.guilty.transcript)
    for name in (AUDIT, COMMITMENT):
        text = payload_of(members[name]).decode()
        assert str(story.folder.parent) not in text
        assert f'"{socket.gethostname()}"' not in text


def test_a_commitment_as_windows_saves_it(story):
    Path("c.json").write_bytes(b"\xef\xbb\xbf" + story.commitment.read_bytes().replace(b"\n", b"\r\n"))
    done = nwaas.audit(story.copy, opening=story.opening, model=story.model, home=story.verifier)
    assert nwaas.verify(done.transcript, **story.keys).valid
