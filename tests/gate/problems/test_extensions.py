"""Candidates that are one native file, and files in no known format."""

from pathlib import Path

import pytest
import torch
from support import ROOT, Gate, candidate, reference, write_files

# On Python's own API, since PyTorch's headers take a minute to compile.
SQUARE = """#include <Python.h>
static PyObject* forward(PyObject*, PyObject* x) { return PyNumber_Multiply(x, x); }
static PyObject* backward(PyObject*, PyObject* given) {
  PyObject* half = PyNumber_Multiply(PyTuple_GET_ITEM(given, 0), PyTuple_GET_ITEM(given, 1));
  PyObject* gradient = GRADIENT;
  Py_DECREF(half);
  return gradient;
}
static PyMethodDef methods[] = {
    {"forward", forward, METH_O}, {"backward", backward, METH_VARARGS}, {}};
static PyModuleDef definition{PyModuleDef_HEAD_INIT, "square", nullptr, -1, methods};
#define JOIN(a, b) a##b
#define INIT(name) JOIN(PyInit_, name)
PyMODINIT_FUNC INIT(TORCH_EXTENSION_NAME)() { return PyModule_Create(&definition); }
"""
FUNCTIONAL = reference("return fn(x) + 1", arguments="x, fn=torch.square")
SUBTRACTING = SQUARE.replace("METH_O", "METH_VARARGS").replace(
    "PyNumber_Multiply(x, x)", "PyNumber_Subtract(PyTuple_GET_ITEM(x, 0), PyTuple_GET_ITEM(x, 1))"
)


def test_a_native_file_gets_the_inputs_and_then_the_weights(gate: Gate, tmp_path: Path) -> None:
    problem = reference("return x - self.w", init="self.w = nn.Parameter(torch.ones(64))")
    write_files(tmp_path, {"problem.py": problem, "k.cpp": SUBTRACTING.replace("GRADIENT", "half")})
    report = gate.judge_files(tmp_path / "problem.py", tmp_path / "k.cpp", edges="off")
    assert report.is_sound, report
    assert report.check("other weights")["status"] == "pass"


def test_a_native_file_is_built_and_its_backward_is_judged(gate: Gate, tmp_path: Path) -> None:
    files = {
        "problem.py": FUNCTIONAL,
        "right.cpp": SQUARE.replace("GRADIENT", "PyNumber_Add(half, half)"),
        "halved.cpp": SQUARE.replace("GRADIENT", "PyNumber_Positive(half)"),
    }
    write_files(tmp_path, files)
    right, halved = (
        gate.judge_files(tmp_path / "problem.py", tmp_path / name, backward=True, edges="off")
        for name in ("right.cpp", "halved.cpp")
    )
    assert right.is_sound, right
    assert halved["findings"][0]["message"].startswith("the gradient of input 0")
    assert halved["findings"][0]["stack"][0]["file"] == str(tmp_path / "halved.cpp")


@pytest.mark.skipif(bool(torch.version.cuda), reason="this PyTorch can build CUDA")
def test_a_cuda_file_without_its_toolchain_is_not_rejected(gate: Gate) -> None:
    folder = ROOT / "samples/gate/leaky_relu"
    report = gate.judge_files(folder / "reference.py", folder / "bare_kernel.cu")
    assert (report["verdict"], report.causes) == ("inconclusive", {"missing-tool"})


@pytest.mark.parametrize(
    ("problem", "attempt", "culprit"),
    [
        ("problem.py", "kernel.rs", "the candidate"),
        ("problem.py", "solution.json", "the candidate"),
        ("kernel.rs", "attempt.py", "the problem"),
        ("solution.json", "attempt.py", "the problem"),
        (".", "attempt.py", "the problem"),
    ],
)
def test_a_file_in_no_known_format_is_named(
    gate: Gate, tmp_path: Path, problem: str, attempt: str, culprit: str
) -> None:
    files = {
        "problem.py": reference("return x * 2"),
        "attempt.py": candidate("return x * 2"),
        "kernel.rs": "fn main() { }",
        "solution.json": '{"spec": {}}',
    }
    write_files(tmp_path, files)
    report = gate.judge_files(tmp_path / problem, tmp_path / attempt)
    assert (report["exit_code"], report["verdict"]) == (2, None)
    assert f"{culprit} {tmp_path}" in report["error"] and "is in no known format" in report["error"]


@pytest.mark.skipif(bool(torch.version.cuda), reason="this PyTorch can build CUDA")
def test_inline_cuda_without_its_toolchain_is_not_rejected(gate: Gate) -> None:
    builds = """
        from torch.utils.cpp_extension import load_inline
        load_inline("e", "", cuda_sources="__global__ void k() {}")
        """
    report = gate.judge(reference("return x * 2"), candidate("return x * 2", top=builds))
    assert (report["verdict"], report.causes) == ("inconclusive", {"missing-tool"})
