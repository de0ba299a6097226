"""The choice of a judge for each job, without Ray."""

import collections
import random

import pytest
from gaia_trace._cluster.dispatch import MOST_ATTEMPTS, MOST_STRIKES, Dispatcher, Job, Judge


def cluster(nodes, capacity):
    dispatcher = Dispatcher()
    dispatcher.judges = [Judge(node, capacity) for node in nodes]
    return dispatcher, *dispatcher.judges


def offer(dispatcher, problems):
    jobs = [Job(number, problem) for number, problem in enumerate(problems)]
    dispatcher.waiting += jobs
    list(dispatcher.assign())
    return jobs


def problems_of(judge):
    return "".join(job.problem for job in judge.held)


def test_a_reference_stays_where_it_is_warm():
    dispatcher, first, second = cluster("12", capacity=4)
    for problem in "abbaab":
        offer(dispatcher, problem)
    assert (problems_of(first), problems_of(second)) == ("aaa", "bbb")


def test_no_gpu_idles_for_the_sake_of_warmth():
    dispatcher, *judges = cluster("123", capacity=4)
    offer(dispatcher, "aaa")
    assert list(map(problems_of, judges)) == ["a", "a", "a"]


def test_a_free_place_goes_to_a_warm_job_and_else_to_one_that_is_warm_nowhere():
    dispatcher, first, _ = cluster("12", capacity=1)
    offer(dispatcher, "abbca")
    taken = ""
    for _ in range(3):
        dispatcher.succeed(first.held[0], first)
        taken += "".join(job.problem for job, _ in dispatcher.assign())
    assert taken == "acb"


def test_a_cold_job_is_not_passed_over_for_ever():
    dispatcher, judge = cluster("1", capacity=1)
    offer(dispatcher, "ab")
    for _ in range(300):
        dispatcher.succeed(judge.held[0], judge)
        offer(dispatcher, "a")
    assert "b" not in {job.problem for job in dispatcher.waiting}


def test_a_failed_job_goes_to_another_node_first():
    dispatcher, failing, neighbour, other = cluster("112", capacity=1)
    (job,) = offer(dispatcher, "a")
    assert dispatcher.fail(job, failing)
    assert list(dispatcher.assign()) == [(job, other)]
    assert dispatcher.fail(job, other)
    assert list(dispatcher.assign()) == [(job, neighbour)]
    assert not dispatcher.fail(job, neighbour)


def test_the_only_judges_failure_is_the_result():
    dispatcher, judge = cluster("1", capacity=1)
    assert not dispatcher.fail(*offer(dispatcher, "a"), judge)


@pytest.mark.parametrize("recovers", [False, True])
def test_strikes_count_only_in_a_row(recovers):
    dispatcher, flaky, sound = cluster("12", capacity=1)
    for strike in range(MOST_STRIKES):
        assert not flaky.keeps_failing
        sound.capacity, sound.is_starting = 0, True
        (job,) = offer(dispatcher, "a")
        dispatcher.fail(job, flaky)
        if recovers and strike == 1:
            dispatcher.succeed(*offer(dispatcher, "a"), flaky)
        sound.capacity = 1
        assert list(dispatcher.assign()) == [(job, sound)]
        dispatcher.succeed(job, sound)
    assert flaky.keeps_failing != recovers


@pytest.mark.parametrize("seed", range(40))
def test_each_job_ends_once_and_only_the_guilty_are_blamed(seed):
    """Some jobs kill their judge, some fail everywhere, and one GPU fails on every job."""
    chance = random.Random(seed)
    dispatcher, broken, *sound = cluster("11223"[: chance.randint(3, 5)], capacity := 1 + seed % 5)
    problems = chance.choices(["a", "b", "c", "kills", "fails"], [9, 9, 9, 1, 2], k=80)
    jobs = offer(dispatcher, problems)
    endings, kills = collections.defaultdict(list), collections.Counter()
    while busy := [judge for judge in dispatcher.judges if judge.held]:
        judge = chance.choice(busy)
        assert len(judge.held) <= capacity
        job = chance.choice(judge.held)
        if judge is broken or job.problem == "fails":
            if not dispatcher.fail(job, judge):
                endings[job].append("fails")
        elif job.problem == "kills":
            kills[job] += 1
            for lost in dispatcher.lose(judge):
                endings[lost].append("kills")
            judge.capacity = capacity
        else:
            dispatcher.succeed(job, judge)
            endings[job].append("judged")
        if broken.keeps_failing:
            dispatcher.withdraw(broken)
        list(dispatcher.assign())

    assert broken.keeps_failing and not any(judge.keeps_failing for judge in sound)
    assert max(kills.values(), default=0) <= MOST_ATTEMPTS
    for job in jobs:
        assert endings[job] == ["judged" if len(job.problem) == 1 else job.problem]
