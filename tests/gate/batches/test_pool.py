"""gaia_trace.Pool: what it takes, what its futures give, and that it leaves no process."""

import asyncio
import concurrent.futures
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from gaia_trace import Pool, Source, ToolError
from leftovers import processes_with
from scripted_server import REJECTS, wait_until, write_interpreter
from support import ENVIRONMENT, ROOT, TOOL, candidate, reference, write_files

PROBLEM = "# a problem\n"
HANGS = "wait_until(lambda: False, 600)\n"


def says(text):
    return f"result['notes'] = [str({text})]\n"


@pytest.fixture(autouse=True)
def marked(monkeypatch, tmp_path):
    """Every test ends without a process or a file of its pools."""
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("GAIA_TRACE_TOOL", TOOL)
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    monkeypatch.chdir(tmp_path)
    yield
    assert not processes_with("TMPDIR", tmp_path / "tmp")
    assert not list((tmp_path / "tmp").iterdir())


@pytest.fixture
def scripted(tmp_path):
    return {"device": "cpu", "python": write_interpreter(tmp_path / "python")}


def test_the_real_harness_judges_texts_and_files_against_a_warm_reference():
    Path("factor.py").write_text("VALUE = 2")
    log = f"print(os.getpid(), file=open({os.path.abspath('imports')!r}, 'a'), flush=True)"
    problem = reference("return x * 2", top=log)
    Path("right.py").write_text(candidate("return x * factor.VALUE", top="import factor"))
    with Pool(device="cpu", env=ENVIRONMENT | dict(os.environ), edges="off") as pool:
        from_file = pool.submit(problem, "right.py")
        Path("right.py").write_text("spoilt")
        wrong, raising, prose = pool.map(
            problem, [candidate("return x"), candidate("raise KeyError(7)"), "I cannot do that."]
        )
    assert from_file.done() and not from_file.result().findings
    assert [cause.id for cause in from_file.result().causes] == ["no-gpu"]
    assert [finding.rule for finding in wrong.errors] == ["wrong-result"]
    assert (raising.errors[0].stack[0].file, raising.errors[0].stack[0].line) == (
        "/inline/candidate/candidate.py",
        13,
    )
    assert "raise KeyError(7)" in raising.errors[0].output
    assert "SyntaxError" in prose.errors[0].message
    importers = Path("imports").read_text().split()
    assert len(importers) == len(set(importers))


def test_text_is_told_from_a_path(scripted):
    write_files(Path(), {"k.py": "elsewhere", "later/k.py": says("job['candidate']")})
    with Pool(**scripted) as pool:
        os.chdir("later")
        for given in ("k.py", Path("k.py")):
            assert pool.submit(PROBLEM, given).result().notes == (os.path.abspath("k.py"),)
        named = Source(says("job['candidate']") + "# \ud83d", "k.cu")
        assert pool.submit(PROBLEM, named).result().notes == ("/inline/candidate/k.cu",)
        assert pool.submit(PROBLEM, "").result().verdict == "inconclusive"
        with pytest.raises(ToolError, match="name 'k' is not defined"):
            pool.submit(PROBLEM, Source("k.py")).result()
        with pytest.raises(ToolError, match="cannot read .*absent.py"):
            pool.submit(PROBLEM, "absent.py").result()


def test_a_candidates_options_override_the_pools(scripted):
    script = says("[job['options'][name] for name in ('seed', 'allow-tf32', 'dynamic')]")
    with Pool(**scripted, seed=5, allow_tf32=True) as pool:
        own = pool.submit(PROBLEM, script, seed=None, allow_tf32=False, dynamic=("n=1:9",))
        assert own.result().notes == ("[5, False, ['n=1:9']]",)
        with pytest.raises(ToolError, match="there is no option 'sede'"):
            pool.submit(PROBLEM, script, sede=1).result()
        with pytest.raises(ValueError, match="not JSON compliant"):
            pool.submit(PROBLEM, script, atol=float("nan"))
        assert pool.submit(PROBLEM, script).result().notes == ("[5, True, []]",)


def test_futures_finish_in_any_order_and_map_keeps_the_given_one(scripted):
    slow = f"wait_until(Path({os.path.abspath('go')!r}).exists)\n"
    with Pool(**scripted) as pool:
        first, second = pool.submit(PROBLEM, slow), pool.submit(PROBLEM, REJECTS)
        assert next(concurrent.futures.as_completed([first, second])) is second
        assert second.result().verdict == "reject" and not first.cancel()
        reports = pool.map([PROBLEM, PROBLEM], [slow + says(1), says(2)])
        Path("go").touch()
        assert [report.notes for report in reports] == [("1",), ("2",)]
        with pytest.raises(ValueError, match="shorter"):
            pool.map([PROBLEM, PROBLEM], [HANGS])
        with pytest.raises(TypeError, match="several candidates"):
            pool.map(PROBLEM, HANGS)


def test_threads_coroutines_and_callbacks_may_all_submit(scripted):
    async def gather():
        return await asyncio.gather(*(pool.submit(PROBLEM, says(n)) for n in range(5)))

    # Longer than a pipe holds.
    padding = "#" * 100_000
    with Pool(**scripted) as pool, concurrent.futures.ThreadPoolExecutor(8) as threads:
        futures = threads.map(lambda n: pool.submit(PROBLEM, says(n) + padding), range(16))
        assert [f.result().notes[0] for f in futures] == list(map(str, range(16)))
        assert [report.notes[0] for report in asyncio.run(gather())] == list("01234")
        followers = []
        first = pool.submit(PROBLEM, f"wait_until(Path({os.path.abspath('go')!r}).exists)\n")
        first.add_done_callback(lambda _: followers.append(pool.submit(PROBLEM, says(9))))
        Path("go").touch()
        wait_until(lambda: followers)
        assert followers[0].result().notes == ("9",)


def test_a_callback_that_exits_holds_up_no_other_future(scripted, caplog):
    with Pool(**scripted) as pool:
        first = pool.submit(PROBLEM, f"wait_until(Path({os.path.abspath('go')!r}).exists)\n")
        first.add_done_callback(sys.exit)
        Path("go").touch()
        first.result()
        assert pool.submit(PROBLEM, says(1)).result(60).notes == ("1",)
    assert caplog.messages == ["a future's callback failed"]


def test_an_exception_ends_the_pool_at_once(scripted):
    with pytest.raises(KeyboardInterrupt), Pool(**scripted) as pool:
        future = pool.submit(PROBLEM, HANGS)
        raise KeyboardInterrupt
    with pytest.raises(ToolError, match="the Pool was closed first"):
        future.result(0)
    with pytest.raises(RuntimeError, match="the Pool is closed"):
        pool.submit(PROBLEM, HANGS)
    pool.close()


def test_the_tools_failure_reaches_every_caller(scripted):
    with Pool(**scripted) as pool:
        waiting = pool.submit(PROBLEM, HANGS)
        pool.submit(PROBLEM, "print('last words', flush=True)\nos._exit(1)")
        with pytest.raises(ToolError, match="the harness ended unexpectedly: last words"):
            waiting.result(60)
        with pytest.raises(ToolError, match="the harness ended"):
            pool.submit(PROBLEM, HANGS)
    with Pool(**scripted, colour=True) as pool, pytest.raises(ToolError, match="--colour"):
        pool.submit(PROBLEM, HANGS).result(60)
    with pytest.raises(TypeError, match="no count"):
        Pool(2)


CALLER = """
import os, gaia_trace
pool = gaia_trace.Pool(device="cpu", python="./python")
pool.submit("#\\n", {script!r})
if os.fork() == 0:  # as a data loader does
    os.setsid()
    print(os.getpid(), flush=True)
    os.read(0, 1)
    os._exit(0)
os.read({release}, 1)
"""


@pytest.mark.parametrize("ending", ["Ctrl-C", "kill", "exit"])
def test_the_callers_end_is_the_pools(scripted, tmp_path, ending):
    script = f"""import subprocess
subprocess.Popen(["sleep", "600"], start_new_session=True)
Path({os.path.abspath("started")!r}).touch()
{HANGS}"""
    release, releasing = os.pipe()
    with subprocess.Popen(
        [sys.executable, "-c", CALLER.format(script=script, release=release)],
        env=os.environ | {"PYTHONPATH": str(ROOT / "python")},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        pass_fds=[release],
        start_new_session=True,
    ) as caller:
        fork = int(caller.stdout.readline())
        wait_until(Path("started").exists)
        if ending == "Ctrl-C":
            os.killpg(caller.pid, signal.SIGINT)
        elif ending == "kill":
            caller.kill()
        os.close(releasing)
        wait_until(lambda: processes_with("TMPDIR", tmp_path / "tmp").keys() == {fork})
    os.close(release)
    wait_until(lambda: not processes_with("TMPDIR", tmp_path / "tmp"))
