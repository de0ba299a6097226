"""When timing ends, when it is disturbed, and how gates take turns."""

import contextlib
import fcntl
import random
import threading
import time
from pathlib import Path

import pytest
from gaia_harness.common.vocabulary import Need
from gaia_harness.common.worker_messages import Reading
from gaia_harness.judge.steadiness import (
    LONGEST_OWN_PAUSE,
    MOST_CLOCK_RATIO,
    are_enough,
    find_neighbour,
    find_throttling,
)
from gaia_harness.judge.turns import Turns


def timed(seconds):
    return [Reading(each, 0, 1000) for each in seconds]


def test_windows_go_on_while_the_baseline_scatters():
    steady, scattered = timed([0.01, 0.01001]), timed([0.01, 0.02])
    assert are_enough(steady * 10, spent=0)
    assert not are_enough(steady * 10 + steady[:1], spent=1), "each order must come equally often"
    assert not are_enough(scattered * 29, spent=10)
    assert are_enough(scattered * 30, spent=2)
    assert are_enough(scattered * 3, spent=20)
    assert not are_enough(steady * 2, spent=100), "a 95% interval needs six pairs"


@pytest.mark.parametrize("seed", range(20))
def test_a_short_call_is_timed_to_a_fraction_of_a_microsecond(seed):
    rng = random.Random(seed)
    seconds = rng.uniform(3e-6, 20e-6)
    for margin in (rng.uniform(0.1, 0.99), rng.uniform(1.01, 3)):
        scatter = margin * 0.15e-6 * 20**0.5 / 1.3
        assert are_enough(timed([seconds, seconds + scatter]) * 10, spent=0) == (margin < 1)


@pytest.mark.parametrize("seed", range(50))
def test_a_neighbour_shows_in_more_than_a_stray_window(seed):
    rng = random.Random(seed)
    windows = rng.randrange(4, 400)
    strays = max(2, 3 * windows // 100)
    for long_pauses in (strays, strays + 1):
        shares = [rng.uniform(1.01, 100) for _ in range(long_pauses)]
        shares += [rng.uniform(0, 1) for _ in range(windows - long_pauses)]
        rng.shuffle(shares)
        found = find_neighbour([Reading(1, share * LONGEST_OWN_PAUSE, 1000) for share in shares])
        assert bool(found) == (long_pauses > strays)


@pytest.mark.parametrize("seed", range(50))
def test_throttling_counts_only_where_it_is_uneven(seed):
    rng = random.Random(seed)
    clock = rng.uniform(300, 2500)
    for margin in (rng.uniform(0.91, 0.999), rng.uniform(1.001, 3)):
        sides = [[Reading(1, 0, c)] * 9 for c in (clock, clock * MOST_CLOCK_RATIO * margin)]
        sides[0].append(Reading(1, 0, rng.uniform(1, 1e6)))
        rng.shuffle(sides)
        assert bool(find_throttling(*sides)) == (margin > 1)


def test_whoever_times_has_the_gpu_alone(tmp_path):
    on_gpu, company, meetings = set(), [], threading.Barrier(4, timeout=60)

    def use(name, is_timing):
        on_gpu.add(name)
        time.sleep(0.002)
        if is_timing:
            company.append(set(on_gpu))
        on_gpu.discard(name)

    def gate(name):
        turns = Turns("gpu", [0], tmp_path)
        with turns.holding(Need.SHARE):
            meetings.wait()  # All four are inside at once.
            for _ in range(10):
                use(name, False)
                turns.give_way()
                with turns.timing():
                    use(name, True)
                    turns.give_way()
                    use(name, True)

    gates = [threading.Thread(target=gate, args=(name,), daemon=True) for name in "abcd"]
    for each in gates:
        each.start()
    for each in gates:
        each.join(60)
    assert sorted(map("".join, company)) == sorted("abcd" * 20)


def waiting_for_locks(folder, pattern="*"):
    inodes = [f":{path.stat().st_ino} " for path in folder.glob(pattern)]
    lines = Path("/proc/locks").read_text().splitlines()
    return sum("->" in line and any(inode in line for inode in inodes) for line in lines)


def test_a_job_under_way_competes_for_a_context_with_one_new_job_at_most(tmp_path):
    served = []

    def gate(is_under_way):
        turns = Turns("gpu", [0], tmp_path)
        turns.hold(Need.CONTEXT, is_under_way)
        served.append(is_under_way)
        turns.hold(Need.NOTHING)

    gates = [threading.Thread(target=gate, args=(n > 3,), daemon=True) for n in range(6)]
    with Turns("gpu", [0], tmp_path).holding(Need.CONTEXT):
        for started, each in enumerate(gates, 1):
            each.start()
            while waiting_for_locks(tmp_path) < started and not served:
                time.sleep(0.001)
        assert waiting_for_locks(tmp_path, "*-context.lock") == 1 + 2
    for each in gates:
        each.join(60)
    assert sorted(served) == 4 * [False] + 2 * [True]


def test_all_who_wait_to_time_go_before_any_who_waits_to_come_in(tmp_path):
    order = []

    def gate(need):
        with Turns("gpu", [0], tmp_path).holding(need):
            order.append(need)

    needs = [Need.ALONE, Need.SHARE, Need.ALONE, Need.SHARE, Need.ALONE]
    gates = [threading.Thread(target=gate, args=(need,), daemon=True) for need in needs]
    with Turns("gpu", [0], tmp_path).holding(Need.SHARE):
        for started, each in enumerate(gates, 1):
            each.start()
            while waiting_for_locks(tmp_path) < started and not order:
                time.sleep(0.001)
    for each in gates:
        each.join(60)
    assert order == 3 * [Need.ALONE] + 2 * [Need.SHARE]


def test_gates_on_two_gpus_time_at_once_on_cores_of_their_own(tmp_path):
    with contextlib.ExitStack() as held:
        cores = []
        for gpu in ("first", "second"):
            turns = Turns(gpu, [7, 6], tmp_path)
            held.enter_context(turns.holding(Need.SHARE))
            cores.append(held.enter_context(turns.timing()))
    assert cores == [7, 6]
    for path in tmp_path.iterdir():
        with path.open() as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
