"""`gate --ray` on a real cluster, whose nodes cannot see the user's files."""

import asyncio
import contextlib
import hashlib
import importlib.util
import json
import os
import re
import shlex
import subprocess
import tempfile
from pathlib import Path
from textwrap import indent

import numpy
import pytest
from enclosure import ADDRESS, Enclosure, obstacle
from gaia_trace import Pool, Source, ToolError
from gaia_trace._cluster.actor import NodeJudge
from gaia_trace._cluster.connection import private_cluster_variables
from leftovers import processes_with
from safetensors.numpy import save_file
from scripted_server import REJECTS, wait_until, write_interpreter
from support import (
    COMMAND,
    ENVIRONMENT,
    TOOL,
    Report,
    candidate,
    reference,
    waits_for,
    write_files,
)

HERE = "from pathlib import Path\nhere = Path(__file__).parent\n"
# Ray's own waits, made short, and none of the workers that it starts ahead.
QUICK = {
    "RAY_health_check_initial_delay_ms": "0",
    "RAY_health_check_period_ms": "500",
    "RAY_health_check_failure_threshold": "3",
    "RAY_enable_worker_prestart": "0",
    "RAY_prestart_worker_first_driver": "0",
}


class Cluster(Enclosure):
    def __init__(self, root: Path) -> None:
        self.root, self.user, self.marks = root, root / "user", root / "marks"
        for name in ("user", "marks", "decoys", "tmp", "nodes-tmp"):
            (root / name).mkdir()
        self.python = write_interpreter(root / "python")
        several_nodes = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "1"}
        super().__init__(
            COMMAND, ENVIRONMENT | private_cluster_variables(root) | several_nodes | QUICK
        )

    def add_node(self, name):
        variables = {"GAIA_TRACE_TOOL": f"{self.root}/{name}", "TMPDIR": f"{self.root}/nodes-tmp"}
        self.start_node(name, self.user, self.root / "decoys", **variables)

    def install(self, name, script):
        """The node's gaia-trace."""
        write_files(self.root, {name: f"#!/bin/sh\n{script}\n"})
        (self.root / name).chmod(0o755)

    def install_scripted(self, name, variables=""):
        serve = shlex.join([TOOL, "gate", "--node", "--python", str(self.python)])
        self.install(
            name, f'[ $1 = gate ] || exec {TOOL} "$@"\nJUDGE={self.root} {variables} exec {serve}'
        )

    def judges(self):
        return processes_with("JUDGE", self.root)

    def drive(self, *options, **variables):
        variables["TMPDIR"] = f"{self.root}/tmp"
        return self.batch("--ray", ADDRESS, *options, cwd=self.user, **variables)


@contextlib.contextmanager
def folder_for_ray():
    if importlib.util.find_spec("ray") is None:
        pytest.skip("Ray is not installed")
    if reason := obstacle():
        pytest.skip(f"Ray runs only in namespaces of its own, and there are none: {reason}")
    # Ray's sockets need a short path.
    with tempfile.TemporaryDirectory(prefix="", dir="/tmp", ignore_cleanup_errors=True) as folder:
        yield Path(folder)


@pytest.fixture
def root():
    with folder_for_ray() as folder:
        yield folder


@pytest.fixture(scope="module")
def cluster():
    with folder_for_ray() as folder, contextlib.closing(Cluster(folder)) as running:
        running.add_node("head")
        yield running


def line(name, reference, candidate, **options):
    entry = {"id": name, "reference": reference, "candidate": candidate, "options": options}
    return json.dumps(entry) + "\n"


def scripted(name, script=""):
    return line(name, {"text": ""}, {"text": script})


def lines_in(path):
    text = path.read_text() if path.exists() else ""
    return [json.loads(each) for each in text.splitlines(keepends=True) if each.endswith("\n")]


@pytest.fixture(scope="module")
def travelled(cluster):
    """The results of the real harness, by id."""
    user = cluster.user
    # The node has iniconfig and pluggy installed, as pytest needs them.
    parts = f"""{HERE}import beside, iniconfig, pluggy
assert pluggy.PluginManager and open({str(user)!r} + f"/cuda-{{13}}/nvvm/libdevice").read()
terms = [beside.TERM, iniconfig.TERM, len((here / "large.bin").read_bytes()) - (20 << 20)]
terms += [int(open(name).read()) for name in ({str(user / "absolute.txt")!r}, "current.txt")]
terms += [int((here / f"k{{1 + 1}}").read_text()), __import__(f"late_{{1 + 1}}").TERM]"""
    vector = {"shape": ["n"], "dtype": "float32"}
    definition = {"name": "double", "axes": {"n": {"type": "var"}}, "inputs": {"x": vector}}
    definition |= {"outputs": {"y": vector}, "reference": "def run(x):\n    return x * 2"}
    stored = {"type": "safetensors", "path": "set/blob/x.safetensors", "tensor_key": "ramp"}
    files = {
        "src/ref.py": reference("return x * 7"),
        "src/parts.py": candidate("return x * sum(terms)", top=parts),
        "src/raises.py": "\n\nraise KeyError(7)",
        "src/nodes.py": f"open({str(user)!r} + f'/only_{{1 + 1}}')",
        "src/native.py": f"kernel = {str(user / 'k.cu')!r}",
        "sol/definition.json": json.dumps(definition),
        "sol/workload.jsonl": json.dumps({"uuid": "a", "axes": {"n": 99}, "inputs": {"x": stored}}),
        "sol/wrong.py": "def run(x):\n    return x * 3",
        **dict.fromkeys(["src/beside.py", "src/late_2.py", "lib/iniconfig.py"], "TERM = 1"),
        **dict.fromkeys(["installed/pluggy.py", "installed/pluggy-1.dist-info/METADATA"], ""),
        **dict.fromkeys(["absolute.txt", "current.txt", "src/k2", "k.cu"], "1"),
        "src/large.bin": "x" * ((20 << 20) + 1),
    }
    write_files(user, files)
    (user / "blob").mkdir()
    save_file({"ramp": numpy.arange(99, dtype="float32") / 7}, user / "blob/x.safetensors")
    decoys = ["src/beside.py", "src/k2", "src/large.bin", "absolute.txt", "k.cu", "only_2"]
    decoys += ["cuda-13/bin/nvcc", "cuda-13/nvvm/libdevice"]
    write_files(cluster.root / "decoys", dict.fromkeys(decoys, "5"))
    (cluster.root / "decoys/cuda-13/bin/nvcc").chmod(0o755)
    names = ("parts", "nodes", "native", "raises")
    manifest = [line(name, "src/ref.py", f"src/{name}.py") for name in names]
    manifest += [line("stored", "sol", "sol/wrong.py")]
    cluster.install("head", f'PATH={user}/cuda-13/bin:$PATH exec {TOOL} "$@"')
    options = ["--batch", "-", "--edges", "off", "-o", "traces", "--sol-results", "sol.jsonl"]
    with cluster.drive(*options, PYTHONPATH="lib:installed") as batch:
        output, errors = batch.communicate("".join(manifest), timeout=120)
    assert errors == ""
    return {each["id"]: Report(each) for each in map(json.loads, output.splitlines())}


def test_files_travel_and_none_of_the_nodes_stands_in(cluster, travelled):
    report = travelled["parts"]
    assert report.is_sound, report
    assert report["node"] == "head"
    names = ["ref.py", "parts.py", "beside.py", "late_2.py", "k2", "large.bin"]
    names = [*(f"src/{name}" for name in names), "absolute.txt", "current.txt"]
    names += ["lib/iniconfig.py", "installed/pluggy.py"]
    paths = [cluster.user / name for name in names]
    assert report["files"] == {str(p): hashlib.sha256(p.read_bytes()).hexdigest() for p in paths}


def test_a_file_that_cannot_travel_is_an_error(cluster, travelled):
    assert f"{cluster.user}/only_2 was read from the disk of head" in travelled["nodes"]["error"]
    assert f"{cluster.user}/k.cu is named by its absolute path" in travelled["native"]["error"]


def test_stored_inputs_travel(cluster, travelled):
    assert travelled["stored"].rules() == {"wrong-result"}
    assert str(cluster.user / "blob/x.safetensors") in travelled["stored"]["files"]
    (result,) = lines_in(cluster.user / "sol.jsonl")
    assert result["evaluation"]["status"] == "INCORRECT_NUMERICAL"


def test_outputs_come_back_and_name_the_users_files(cluster, travelled):
    report = travelled["raises"]
    frame = report["findings"][0]["stack"][0]
    assert (frame["file"], frame["line"]) == (f"{cluster.user}/src/raises.py", 3)
    saved = subprocess.run(
        [TOOL, "analyze", "--json=-", report["trace"]], cwd=cluster.user, capture_output=True
    )
    assert json.loads(saved.stdout)["findings"] == report["findings"]
    assert "nodes-tmp" not in json.dumps(travelled)
    assert not [*cluster.root.glob("*tmp/gaia-trace-*")]


GRAPH = '"""The functionalised graph of nothing."""'
HELD_BATCH = ["--batch", "manifest", "--json", "results.jsonl", "--suppressions", "known"]


def holds(cluster, name):
    """A candidate that shows on which node it is, and waits there for that node's sign."""
    mark = f"{str(cluster.marks / name)!r} + host"
    return f"Path({mark}).touch()\nwait_until(Path({mark} + '-go').exists, 300)\n"


@pytest.fixture(scope="module")
def killed_driver(cluster):
    """A second node joins a batch. Its driver is killed once both nodes hold candidates."""
    writes = f'Path(graph := job["options"]["emit-graph"]).write_text({GRAPH!r})\n'
    first = {"text": f'{REJECTS}{writes}result["notes"] = [graph]'}
    manifest = [line("suppressed", {"text": ""}, first, emit_graph="graph.py")]
    manifest += [scripted(number, holds(cluster, "on-")) for number in range(12)]
    write_files(cluster.user, {"manifest": "".join(manifest), "known": "wrong-result:k.py"})
    for name in ("head", "other"):
        cluster.install_scripted(name)
    with cluster.drive(*HELD_BATCH):
        wait_until(lambda: lines_in(cluster.user / "results.jsonl"))
        cluster.add_node("other")
        wait_until((cluster.marks / "on-other").exists)
        assert cluster.judges()


def test_a_graph_comes_back(cluster, killed_driver):
    (first,) = lines_in(cluster.user / "results.jsonl")
    assert first["notes"] == [str(cluster.user / "graph.py")]
    assert (cluster.user / "graph.py").read_text() == GRAPH


def test_a_killed_driver_leaves_nothing_on_the_nodes(cluster, killed_driver):
    wait_until(lambda: not cluster.judges() and not [*cluster.root.glob("nodes-tmp/gaia-trace-*")])


def test_a_node_with_another_version_or_none_says_so(tmp_path, monkeypatch):
    def refusal():
        return asyncio.run(NodeJudge().start("gaia-trace 9.9", {}, {}))["refusal"]

    monkeypatch.setenv("GAIA_TRACE_TOOL", TOOL)
    assert re.search(r"says `gaia-trace [\d.]+`, and the driver is gaia-trace 9.9", refusal())
    monkeypatch.setenv("GAIA_TRACE_TOOL", str(tmp_path / "absent"))
    assert "gaia-trace is not installed there" in refusal()


def seeks(path):
    """A candidate that looks for a file by a computed name, and notes whether it has come."""
    return f"""path = {str(path)[::-1]!r}[::-1]
Path(job["folder"], "read-in-place").write_text(path + "\\0")
result["notes"] = [str(os.path.exists(job["folder"] + "/sources" + path))]
"""


@pytest.fixture(scope="class")
def pool(cluster, killed_driver):
    for name in ("head", "other"):
        cluster.install_scripted(name)
    cluster.install("tool", f'exec {shlex.join([*cluster.enter, TOOL])} "$@"')
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GAIA_TRACE_TOOL", str(cluster.root / "tool"))
        pool = Pool(ray=ADDRESS, device="cpu", env=cluster.environment)
    with pool:
        yield pool


class TestInOnePool:
    def test_a_failing_gpu_is_taken_out(self, cluster, pool, caplog):
        fails = f"""if host == "other":
    result["causes"] = [{{"id": "gpu-unavailable", "message": "it fell off the bus"}}]
    Path({str(cluster.marks / "failed")!r}).touch()
wait_until(Path({str(cluster.marks / "failed")!r}).exists)"""
        reports = list(pool.map(Source(""), [fails] * 12))
        assert {(r.extra["node"], r.causes[0].id) for r in reports} == {("head", "no-gpu")}
        wait_until(lambda: caplog.messages)
        assert caplog.messages == [
            "other is taken out: it fails on candidates that others can judge: it fell off the bus"
        ]

    def test_a_deadly_candidate_is_given_up(self, cluster, pool, caplog):
        deaths = cluster.marks / "deaths"
        kills = f"print(file=open({str(deaths)!r}, 'a'), flush=True)\nos._exit(1)"
        deadly, *others = (pool.submit(Source(""), code) for code in (kills, "", "", ""))
        assert "its judge was lost 3 times" in str(deadly.exception())
        assert deaths.read_text() == "\n" * 3
        assert [other.result().verdict for other in others] == ["inconclusive"] * 3
        assert not caplog.messages

    def test_the_drivers_processes_stay_private(self, cluster, pool):
        secret = f"/proc/{os.getpid()}/environ"
        (cluster.user / "link").symlink_to(secret)
        (cluster.user / "plain").write_text("1")
        sought = [secret, cluster.user / "link", cluster.user / "plain"]
        reports = pool.map(Source(""), map(seeks, sought))
        assert [report.notes[0] for report in reports] == ["False", "False", "True"]

    def test_a_file_that_another_candidate_wanted_costs_no_verdict(self, cluster, pool):
        problem, log = Source("# another"), cluster.user / "log"
        log.write_text("1")
        with pytest.raises(ToolError, match="KeyError"):
            pool.submit(problem, seeks(log) + "raise KeyError").result()
        has_log = f"os.path.exists(job['folder'] + '/sources' + {str(log)[::-1]!r}[::-1])"
        later = pool.submit(problem, f"if {has_log}:\n" + indent(holds(cluster, "log-"), " "))
        wait_until(lambda: [*cluster.marks.glob("log-*")])
        log.write_text("2")
        for name in cluster.nodes:
            (cluster.marks / f"log-{name}-go").touch()
        assert str(log) not in later.result().extra["files"]


def test_a_batch_resumes_and_a_lost_nodes_candidates_are_judged_once(cluster, killed_driver):
    for name in ("head", "other"):
        cluster.install_scripted(name)
    (cluster.marks / "on-other").unlink()
    with cluster.drive(*HELD_BATCH) as batch:
        wait_until((cluster.marks / "on-other").exists)
        cluster.kill_node("other")
        (cluster.marks / "on-head-go").touch()
        errors = batch.communicate(timeout=120)[1]
    assert batch.returncode == 3, errors
    first, *resumed = lines_in(cluster.user / "results.jsonl")
    assert (first["id"], first["suppressed"][0]["rule"]) == ("suppressed", "wrong-result")
    assert sorted(each["id"] for each in resumed) == list(range(12))
    assert {(each["node"], each["gpu"]) for each in resumed} == {("head", "GPU-scripted")}


def test_a_local_cluster_keeps_to_loopback_and_ends_when_no_gpu_can_judge(root):
    broken = f"""import os
open({str(root / "importing")!r}, "w").close()
{waits_for(root / "go")}
raise ImportError(f"with {{os.environ['HOME']}} and {{os.environ.get('RAY_AUTH_TOKEN')}}")"""
    write_files(root, {"packages/torch.py": broken})
    temporary = root / "a-folder-with-a-name-as-long-as-a-scheduler-gives"
    for folder in (root / "home", temporary):
        folder.mkdir()
    variables = {"TMPDIR": str(temporary), "HOME": f"{root}/home", "PYTHONPATH": f"{root}/packages"}
    with contextlib.closing(Enclosure(COMMAND, ENVIRONMENT | QUICK | variables)) as enclosure:
        with enclosure.batch("--ray", "local", "--batch", "-") as batch:
            wait_until((root / "importing").exists)
            assert enclosure.listening_addresses() == {"127.0.0.1"}
            assert enclosure.inhabitants()
            # The driver removes it, even where a second Ctrl-C leaves the judges no time.
            assert len([*temporary.glob("gaia-trace-*")]) == 1
            (root / "go").touch()
            output, errors = batch.communicate(scripted(1), timeout=120)
        assert not enclosure.inhabitants()
    assert (batch.returncode, output) == (2, "")
    error = errors.partition("error: no GPU of the cluster can judge")[2]
    assert f"cannot import PyTorch (ImportError: with {root}/home and None)" in error
    assert not [*temporary.iterdir(), *root.glob("home/*")]
