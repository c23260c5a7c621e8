"""A quick subset of the benchmarks, on real and trained weights."""

import pytest

import nwaas
from benchmarks import attacks, brute_force, images, paper, scan, zoo
from benchmarks.case import committed
from tests.conftest import needs_zoo

pytestmark = needs_zoo


@pytest.mark.parametrize(
    ("owner", "strangers", "relatives"),
    [
        ("real/rfdn_baseline", ["real/team04_rlfn"], ["real/team06_v1"]),
        ("real/imdn_baseline", [], ["real/team26_imdn_nb7"]),
        ("sr/s0", ["sr/sameinit", "sr/s2", "sr/unet0"], ["sr/s0-retrain", "sr/s0-distil_same"]),
        ("sr/noflip0", ["sr/noflip1"], []),
        ("dn/noflip0", ["dn/noflip1", "real/dncnn_25"], []),
        ("dn/s0", ["dn/s1"], ["dn/s0-distil", "dn/s0-retrain"]),
        ("haze/s0", ["haze/s1", "haze/s4"], ["haze/s0-retrain"]),
        ("real/aod_mayanksingal", ["real/aod_chenlber"], []),
    ],
)
def test_strangers_and_relatives(owner, strangers, relatives):
    found = images.one_key(zoo.named(owner), list(map(zoo.named, strangers)), list(map(zoo.named, relatives)))
    innocents = found.get("upscalers", []) + found.get("other strangers", []) + found["filters"]
    assert [done.verdict for done in innocents if done.verdict.accuses] == []
    assert all(done.verdict == "related" and done.ncc >= images.LEGIBLE for _, done in found["relatives"])
    assert max(found["wrong keys"] + found["normal images"]) < 0.2


@pytest.mark.parametrize(("owner", "marks"), [("real/team04_rlfn", 1), ("sr/s0", 3)])
def test_the_owners_model_in_every_form(owner, marks):
    found = images.own_copies(zoo.named(owner), marks)
    assert {(done.verdict, done.ncc >= 0.99) for done in found["copies"]} == {("copy", True)}
    assert all(done.verdict.accuses and done.ncc >= images.LEGIBLE for done in found["altered"])
    assert all(found["forgeries"])
    assert all(offline and size < 20e6 for offline, size in found["verify"])


def test_training_g_helps_behind_jpeg():
    ((untrained, trained),) = images.behind_jpeg(zoo.named("dn/s0"))["jpeg dn/s0"]
    assert trained > untrained


@pytest.mark.parametrize(("owner", "mark"), [("gan/s0", "pink"), ("cgan/s0", "photo")])
def test_generators(owner, mark):
    entry = zoo.named(owner)
    paper.MARKS[mark]().save("mark.png")
    with committed(entry.spec, input=entry.input, mark="mark.png") as case:
        assert not case.audit(zoo.named(owner.replace("s0", "s1")).spec).verdict.accuses
        for relative in ("ft50", "distil"):
            done = case.audit(zoo.named(f"{owner}-{relative}").spec)
            assert (done.verdict.accuses, done.nccd > 0.5) == (True, True)


def test_brute_force():
    assert brute_force.on_a_small_generator(zoo.named("gan/s0"), 50).max() < 0.2


def test_a_scan_of_the_zoo():
    no_false_family, relatives = scan.on_the_zoo(scan.scan_the_zoo(nwaas.Home(), workers=2))
    assert no_false_family[-1], no_false_family
    assert relatives[-1], relatives


@pytest.mark.parametrize(
    ("attack", "arguments"),
    [(attacks.sibling, ()), (attacks.dishonest_owner, ("sr/s0", "sr/s2", 2)), (attacks.generator_thief, ())],
)
def test_attacks(attack, arguments):
    assert [row for row in attack(*arguments) if not row[-1]] == []
