"""How many jobs a machine takes on, and which share a GPU."""

import math
import random
from pathlib import Path
from types import SimpleNamespace

import pytest
from gaia_harness.common.judge_messages import MemoryUse
from gaia_harness.common.result import Result
from gaia_harness.server import host
from gaia_harness.server.capacity import Capacity, capacity_for
from gaia_harness.server.open_job import OpenJob
from gaia_harness.server.schedule import (
    LEAST_FREE,
    MOST_IN_COMPANY,
    MOST_TOGETHER,
    Gpu,
    Seat,
    Task,
    choose_gpu_for,
)

GIB = 1 << 30
ROOM = 80 * GIB


def job_of(problem, number=0):
    options = SimpleNamespace(workload=(), baseline="eager")
    return OpenJob(number, SimpleNamespace(reference_key=problem, options=options))


def gpu_with(seats):
    return Gpu("", [Seat(Path()) for _ in range(seats)])


@pytest.mark.parametrize(
    ("gpus", "cores", "gibibytes", "chosen", "capacity"),
    [
        (1, 2, 24, 0, Capacity(1, 4)),
        (1, 16, 128, 0, Capacity(8, 16)),
        (1, 64, 16, 0, Capacity(2, 5)),
        (8, 16, 128, 0, Capacity(1, 32)),
        (8, 192, 2048, 0, Capacity(8, 80)),
        (1, 0, 0, 0, Capacity(1, 4)),
        (1, 16, 128, 1, Capacity(1, 16)),
    ],
)
def test_cores_and_memory_set_the_capacity(gpus, cores, gibibytes, chosen, capacity):
    assert capacity_for(gpus, cores, gibibytes * GIB, chosen) == capacity


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({"cpu.max": "350000 100000\n"}, 3.5),
        ({"cpu.max": "max 100000\n"}, 64),
        ({"cpu.cfs_quota_us": "200000\n", "cpu.cfs_period_us": "100000\n"}, 2),
        ({"cpu.cfs_quota_us": "-1\n", "cpu.cfs_period_us": "100000\n"}, 64),
    ],
)
def test_a_containers_quota_limits_the_cores(tmp_path, monkeypatch, files, cores):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(host, "_own_groups", lambda _: [tmp_path])
    monkeypatch.setattr(host.os, "cpu_count", lambda: 64)
    assert host.core_limit() == cores


@pytest.mark.parametrize("seed", range(40))
def test_every_job_runs_once_and_memory_is_never_overbooked(seed):
    chance = random.Random(seed)
    threshold = int(MOST_IN_COMPANY * ROOM)
    sizes = [3 * GIB, 5 * GIB, threshold - 1, threshold, threshold + 1, 3 * ROOM]
    needs = {job_of(name).problem: chance.choice(sizes) for name in "abcde"}
    gpu, finished, studies = gpu_with(chance.randint(2, 8)), [], []
    gpu.queue = [job_of(chance.choice("abcde"), number) for number in range(30)]
    while gpu.open_jobs:
        while gpu.take_next():
            pass
        running = [needs[task.open_job.problem] for task in gpu.tasks if not task.is_study]
        if len(gpu.tasks) > 1:
            assert max(running, default=0) < threshold and sum(running) <= MOST_TOGETHER * ROOM
            assert all(task.had_company for task in gpu.tasks)
        seat = chance.choice([seat for seat in gpu.seats if seat.task])
        task, seat.task = seat.task, None
        need = needs[task.open_job.problem]
        gpu.learn(
            task, MemoryUse(need, ROOM, ROOM, was_short=task.is_study and need > 3 * task.claim)
        )
        (studies if task.is_study else finished).append(task.open_job)
    assert sorted(job.number for job in finished) == list(range(30))
    assert len(studies) == len({job.problem for job in finished})


def test_small_jobs_fill_every_seat_and_none_overtakes_a_large_one():
    gpu = gpu_with(4)
    gpu.room, gpu.needs = ROOM, {job_of("small").problem: GIB, job_of("large").problem: ROOM}
    gpu.queue = [job_of(name) for name in ["small"] * 4 + ["large", "small"]]
    seats = list(iter(gpu.take_next, None))
    assert len(seats) == 4
    for seat in seats[1:]:
        seat.task = None
        assert gpu.take_next() is None
    seats[0].task = None
    assert gpu.take_next().task.is_alone and gpu.take_next() is None


def test_a_job_goes_where_its_reference_is_warm_unless_that_is_busier():
    cold, warm = gpu_with(2), gpu_with(2)
    warm.seats[1].warm.append(job_of("a").problem)
    assert choose_gpu_for(job_of("a"), [cold, warm]) is warm
    warm.room, warm.needs, warm.queue = ROOM, {job_of("a").problem: GIB}, [job_of("a")]
    assert warm.take_next() is warm.seats[1]
    assert choose_gpu_for(job_of("a"), [warm, cold]) is cold


@pytest.mark.parametrize("seed", range(20))
def test_only_company_on_a_nearly_full_gpu_spoils_a_result(seed):
    gpu, chance = gpu_with(2), random.Random(seed)
    gpu.room = chance.randrange(4 * GIB, 200 * GIB)
    least = math.ceil(LEAST_FREE * gpu.room)
    for had_company, left, is_spoilt in [(1, least - 1, True), (1, least, False), (0, 0, False)]:
        task = Task(job_of("a"), False, GIB, had_company)
        assert gpu.is_spoilt(task, Result(), MemoryUse(GIB, gpu.room, left, False)) == is_spoilt
