"""Kills, a full disk and two runs at once lose no key, and leave no half-written record."""

import multiprocessing
import os
import random
import resource
import signal
import sys
from pathlib import Path

import pytest

import nwaas
from nwaas.records.commitment import read_commitment
from nwaas.records.opening import read_opening

CONTEXT = multiprocessing.get_context("forkserver")
CONTEXT.set_forkserver_preload(["nwaas.jobs.audit", "nwaas.jobs.commit", "tests.test_faults"])
WRITES = ("os.mkdir", "os.link", "os.remove", "os.rename")


def commit_and_audit(folder, model, name, fatal_write=None, largest_file=None):
    """Dies by SIGKILL at a chosen step of its writing. Between two such steps nothing on the disk changes."""
    os.chdir(folder)
    steps, home = iter(range(10**6)), nwaas.Home("home")

    def watch(event, arguments):
        writes = event in WRITES or (event == "open" and isinstance(arguments[0], int))
        if writes and next(steps) == fatal_write:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(watch)
    if largest_file:
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
    try:
        done = nwaas.commit(model, out=f"{name}.json", steps=0, home=home)
        nwaas.audit(model, commitment=done.path, home=home)
    except nwaas.InputError:
        sys.exit(2)


def run(*each):
    processes = [CONTEXT.Process(target=commit_and_audit, args=(Path.cwd(), *arguments)) for arguments in each]
    for process in processes:
        process.start()
    return [process.join() or process.exitcode for process in processes]


def whole_records():
    """How many commitments and transcripts there are. Each must open."""
    home, commitments = nwaas.Home("home"), list(Path().rglob("*.json"))
    for signed in map(read_commitment, commitments):
        assert read_opening(home.opening_path(signed.id), signed, home.key).secrets["key"]
    return len(list(Path().glob("*.json"))), len([nwaas.verify(path) for path in Path().glob("*.zip")])


def test_a_kill_at_any_write(story):
    for step in sorted(random.Random(0).sample(range(36), 6)):
        assert run((story.model, step, step)) in ([-signal.SIGKILL], [0])
        whole_records()
    before = whole_records()
    assert run((story.model, "last")) == [0]
    assert whole_records() == (before[0] + 1, before[1] + 1)


@pytest.mark.parametrize(("room", "records"), [(50, (0, 0)), (100_000, (0, 0)), (2_000_000, (1, 0))])
def test_a_full_disk(story, room, records):
    assert run((story.model, "c", None, room)) == [2]
    assert whole_records() == records
    assert not list(Path().rglob("*.part"))


def test_two_at_once_share_one_key_and_overwrite_nothing(story):
    assert sorted(run((story.model, "same"), (story.model, "same"), (story.model, "other"))) == [0, 0, 2]
    assert whole_records() == (2, 2)
