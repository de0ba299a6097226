"""A verdict is about the files as they were when its line came in, and about no other line."""

import hashlib
import os
import py_compile
from pathlib import Path

import pytest
from support import Gate, candidate, reference, waits_for, write_files

DOUBLE = reference("return x * 2")
HERE = "from pathlib import Path\nhere = Path(__file__).parent"


def test_a_loop_may_rewrite_every_file_once_its_line_is_taken(gate: Gate, tmp_path: Path) -> None:
    # The candidate waits for the last edit. Another program reads its kernel, as nvcc would.
    top = f"""{waits_for(tmp_path / "edited")}\n{HERE}
import subprocess
from parts import first
second = int(subprocess.check_output(["cat", here / "kernels" / "k.cu"]))
third = int(open({str(tmp_path / "third.txt")!r}).read())"""
    files = {
        "ref.py": reference("return x * sizes.FACTOR", top="import sizes"),
        "sizes.py": "FACTOR = 6",
        "cand.py": candidate("return x * (first.VALUE + second + third)", top=top),
        "parts/first.py": "VALUE = 1",
        "kernels/k.cu": "2",
        "third.txt": "3",
    }
    write_files(tmp_path, files)
    right = gate.send(tmp_path / "ref.py", tmp_path / "cand.py")
    write_files(tmp_path, {"cand.py": candidate("raise KeyError('second try')")})
    wrong = gate.send(tmp_path / "ref.py", tmp_path / "cand.py")
    write_files(tmp_path, dict.fromkeys([*files, "edited"], "\n" * 20 + "spoilt"))

    report = gate.result(right)
    assert report.is_sound, report
    assert report["files"] == {
        str(tmp_path / name): hashlib.sha256(text.encode()).hexdigest()
        for name, text in files.items()
    }
    (finding,) = gate.result(wrong)["findings"]
    assert f'File "{tmp_path}/cand.py", line 13' in finding["output"]
    assert "raise KeyError('second try')" in finding["output"]
    assert (finding["stack"][0]["file"], finding["stack"][0]["line"]) == (f"{tmp_path}/cand.py", 13)


def test_a_file_that_was_not_foreseen_must_not_change(gate: Gate, tmp_path: Path) -> None:
    top = f"{waits_for(tmp_path / 'go')}\n{HERE}\nfactor = int((here / f'k{{1 + 1}}').read_text())"
    files = {"ref.py": DOUBLE, "cand.py": candidate("return x * factor", top=top), "k2": "2"}
    write_files(tmp_path, files)
    edited = gate.send(tmp_path / "ref.py", tmp_path / "cand.py")
    # This takes longer than one tick of the clock that dates files.
    gate.judge(DOUBLE, "")
    write_files(tmp_path, {"k2": "02", "go": ""})
    assert f"{tmp_path}/k2 was read in place, and has changed" in gate.result(edited)["error"]

    report = gate.judge_files(tmp_path / "ref.py", tmp_path / "cand.py")
    assert report.is_sound, report
    assert f"{tmp_path}/k2" in report["files"]


def test_what_a_compiler_leaves_in_a_temporary_folder_is_no_source(gate: Gate) -> None:
    # As Triton does with the output of ptxas, in the judge and in both workers.
    top = """import subprocess, tempfile
with tempfile.TemporaryDirectory() as folder:
    subprocess.run(["touch", f"{folder}/k.cubin"], check=True)
    open(f"{folder}/k.cubin").close()"""
    report = gate.judge(reference("return x * 2", top=top), candidate("return x * 2", top=top))
    assert report.is_sound, report
    assert len(report["files"]) == 2


def test_other_tries_are_not_copied_and_old_bytecode_is_not_used(
    gate: Gate, tmp_path: Path
) -> None:
    write_files(tmp_path, {f"try_{number}.py": "" for number in range(600)})
    helper = tmp_path / "helper.py"
    helper.write_text("FACTOR = 3")
    py_compile.compile(str(helper), invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH)
    top = f"""{HERE}
# After try_7.py
import helper
assert sorted(name.split(".")[0] for name in os.listdir(here)) == ["c", "helper", "problem"]
late = __import__(f"try_{{2 + 3}}")"""
    files = {"helper.py": "FACTOR = 2", "c.py": candidate("return x * helper.FACTOR", top=top)}
    write_files(tmp_path, {**files, "problem/r.py": DOUBLE})
    report = gate.judge_files(tmp_path / "problem/r.py", tmp_path / "c.py")
    assert report.is_sound, report
    assert set(map(os.path.basename, report["files"])) == {"r.py", "try_5.py", *files}


def test_references_do_not_share_what_they_import(gate: Gate, tmp_path: Path) -> None:
    top = f"""{HERE}
import sys
sys.path.insert(0, str(here.parent / "lib"))
import config
from shapes import extra"""
    problem = reference("return x * (config.FACTOR + extra.TERM)", top=top)
    for name, factor, term in (("a", 1, 1), ("b", 3, 4)):
        files = {
            "src/ref.py": problem,
            "lib/config.py": f"FACTOR = {factor}",
            "src/shapes/extra.py": f"TERM = {term}",
            "cand.py": candidate(f"return x * {factor + term}"),
        }
        write_files(tmp_path / name, files)
    for name in "aba":
        report = gate.judge_files(tmp_path / name / "src/ref.py", tmp_path / name / "cand.py")
        assert report.is_sound, report


def test_a_library_that_one_reference_imports_hides_no_file_of_another(
    gate: Gate, tmp_path: Path
) -> None:
    assert gate.judge(reference("return x * 2", top="import colorsys"), "").rules()
    problem = reference("return x * colorsys.FACTOR", top="import colorsys")
    write_files(tmp_path, {"r.py": problem, "colorsys.py": "FACTOR = 2"})
    write_files(tmp_path, {"c.py": candidate("return x * 2")})
    assert gate.judge_files(tmp_path / "r.py", tmp_path / "c.py").is_sound


@pytest.mark.parametrize(
    ("change", "sign"),
    [
        ("F.softsign = torch.relu", "F.softsign is torch.relu"),
        ("os.environ['SCALE'] = '3'", "'SCALE' in os.environ"),
        ("os.environ['SCALE'] = ''", "'SCALE' in os.environ"),
        ("torch.library.define('own::op', '() -> ()')", "hasattr(torch.ops.own, 'op')"),
    ],
    ids=["patch", "variable", "empty variable", "operator"],
)
def test_what_a_reference_changes_does_not_reach_the_next(
    gate: Gate, change: str, sign: str
) -> None:
    assert gate.judge(reference("return x * 2", top=change), "").rules() == {"candidate-failed"}
    checking = reference("return x * 2", top=f"assert not ({sign})")
    assert gate.judge(checking, "").rules() == {"candidate-failed"}
