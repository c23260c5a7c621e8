"""Files from an opponent: each is refused with an error of ours, quickly and in little memory."""

import contextlib
import json
import subprocess
import sys
import zipfile
from pathlib import Path

import onnx
import pytest
import safetensors.torch
import torch
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from spandrel.architectures.Compact import Compact

import nwaas
from benchmarks import forgery
from benchmarks.authority import authority
from benchmarks.disguises import to_onnx
from nwaas.endpoints import PROTOCOLS
from nwaas.jobs.subject import Loading
from nwaas.locator import Locator
from nwaas.records import timestamps

fuzzing = settings(
    suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=settings().max_examples * 3
)
damage = st.lists(st.tuples(st.integers(-400, 700), st.binary(max_size=3), st.integers(0, 3)), min_size=1, max_size=3)
json_values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-2, 5000)
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner, max_size=2),
    max_leaves=4,
)


def damaged(data, changes):
    for position, new, removed in changes:
        data = data[:position] + new + data[position:][removed:]
    return data


@pytest.fixture(scope="module")
def samples(story, tmp_path_factory):
    folder, module = tmp_path_factory.mktemp("samples"), story.module()
    torch.save(module.state_dict(), folder / "zip")
    torch.save(module.state_dict(), folder / "old", _use_new_zipfile_serialization=False)
    to_onnx(module, folder / "onnx", torch.rand(1, 3, 8, 8))
    with authority(folder / "tsa") as tsa:
        found = {"timestamp": timestamps.request(tsa.url, b"signature"), "roots": timestamps.read_roots([tsa.root])}
    return (
        found
        | {"safetensors": story.weights.read_bytes()}
        | {n: (folder / n).read_bytes() for n in ("zip", "old", "onnx")}
    )


@fuzzing
@given(form=st.sampled_from(["safetensors", "zip", "old", "onnx"]), changes=damage)
def test_a_damaged_model_loads_or_is_refused(story, samples, form, changes):
    Path("model").unlink(missing_ok=True)
    Path("model").write_bytes(damaged(samples[form], changes))
    with contextlib.suppress(nwaas.InputError):
        assert Loading("cpu")("model" + story.factory * (form != "onnx")).identity.files[0].name == "model"


@fuzzing
@given(changes=damage)
def test_a_damaged_timestamp_never_vouches_for_another_time(samples, changes):
    with contextlib.suppress(nwaas.InvalidRecordError):
        found = timestamps.Timestamp.check(damaged(samples["timestamp"], changes), b"signature")
        if found.authority(samples["roots"]):
            assert found.time == timestamps.Timestamp.check(samples["timestamp"], b"signature").time


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


@settings(fuzzing, max_examples=settings().max_examples)
@given(data=st.data(), value=json_values)
def test_no_signed_value_crashes_a_court_or_changes_the_verdict(story, data, value):
    def edit(audit):
        holder, key = data.draw(st.sampled_from(list(places(audit))))
        holder[key] = value

    audit = forgery.signed_again(forgery.members_of(story.cleared.transcript)[forgery.AUDIT], story.verifier.key, edit)
    Path("r.html").unlink(missing_ok=True)
    with contextlib.suppress(nwaas.InvalidRecordError):
        assert (
            nwaas.report(
                forgery.forged(story.cleared.transcript, Path("f.zip"), {forgery.AUDIT: audit}), out="r.html"
            ).verdict
            == "no-evidence"
        )


@given(protocol=st.sampled_from(sorted(PROTOCOLS)), shape=json_values, values=json_values)
def test_an_endpoints_reply_is_a_picture_or_no_answer(protocol, shape, values):
    reply = json.dumps({"image": values, "outputs": [{"shape": shape, "data": values}]}).encode()
    with contextlib.suppress(nwaas.NwaasError):
        assert PROTOCOLS[protocol].picture(reply, "unit").ndim == 3


@given(text=st.text("ab/.@+:1 py\0é", max_size=14))
def test_any_name_is_read_or_refused(text):
    with contextlib.suppress(nwaas.InputError):
        assert isinstance(Locator.parse(text).weights, Path)


def graph(*nodes, **constants):
    tensors = [onnx.numpy_helper.from_array(torch.tensor(value).numpy(), name) for name, value in constants.items()]
    x, y = (onnx.helper.make_tensor_value_info(name, 1, ["n", 3, "h", "w"]) for name in "xy")
    body = onnx.helper.make_graph(nodes, "hostile", [x], [y], tensors)
    return onnx.helper.make_model(
        body, ir_version=9, opset_imports=[onnx.helper.make_opsetid("", 17)]
    ).SerializeToString()


def bombs():
    node = onnx.helper.make_node
    huge = node("ConstantOfShape", ["size"], ["all"]), node("ReduceSum", ["all"], ["sum"], keepdims=0)
    Path("memory.onnx").write_bytes(graph(*huge, node("Add", ["x", "sum"], ["y"]), size=[1 << 40]))
    Path("loop.onnx").write_bytes(graph(node("Loop", ["", "", "x"], ["y"])))
    state = Compact(num_feat=8, num_conv=1).state_dict()
    safetensors.torch.save_file(state | {"body.99999998.weight": state["body.4.weight"].clone()}, "layers.safetensors")
    torch.save({"weight": torch.zeros(1).expand(10**6, 10**6)}, "strides.pth")
    Path("nested.safetensors").write_bytes((200_000).to_bytes(8, "little") + b'{"a":' * 40_000)
    entry = {"dtype": "U8", "shape": [10**6], "data_offsets": [0, 10**6]}
    header = json.dumps(dict.fromkeys(map(str, range(50_000)), entry)).encode()
    Path("overlaps.safetensors").write_bytes(len(header).to_bytes(8, "little") + header + bytes(10**6))
    with zipfile.ZipFile("zeros.pth", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("archive/data.pkl", bytes(10**7))
    return {
        "memory.onnx": "inconclusive",
        "loop.onnx": "has a Loop",
        "layers.safetensors": "no architecture",
        "strides.pth": "would expand",
        "nested.safetensors": "damaged",
        "overlaps.safetensors": "overlap",
        "zeros.pth": "would expand",
    }


def test_bombs_are_refused_under_a_memory_cap(story, monkeypatch):
    expected = bombs()
    monkeypatch.setenv("NWAAS_HOME", story.hand_over()["NWAAS_HOME"])
    capped = "from nwaas.confinement import confine; confine(3); from nwaas.cli import main; main()"
    command = [sys.executable, "-c", capped, "audit", *expected, "--model", story.model, "--json"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    lines = dict(zip(expected, done.stdout.splitlines(), strict=True))
    assert {name: words for name, words in expected.items() if words not in lines[name]} == {}
    assert "Traceback" not in done.stderr
