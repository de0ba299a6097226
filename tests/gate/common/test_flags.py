"""PyTorch's flags reach another process, and are put back, whichever way they were set."""

import json
import os
import warnings

import pytest
import torch
from gaia_harness.common import flags

OWNERS = ("cuda.matmul", "cudnn.conv", "cudnn.rnn", "mkldnn.matmul", "mkldnn.conv", "mkldnn.rnn")
REDUCTION = "cuda.matmul.allow_bf16_reduced_precision_reduction"
# What kernels go by, read past the harness.
EFFECTS = (
    *(f"{owner}.fp32_precision" for owner in OWNERS),
    REDUCTION,
    f"{REDUCTION}_split_k",
    "cuda.matmul.allow_fp16_accumulation",
    "cuda.cudnn_sdp_enabled()",
    "cuda.fp16_bf16_reduction_math_sdp_allowed()",
    "cuda.preferred_blas_library().name",
)
SETTINGS = (
    "fp32_precision = 'tf32'",
    "fp32_precision = 'ieee'; torch.backends.cudnn.conv.fp32_precision = 'tf32'",
    "cudnn.fp32_precision = 'tf32'",
    "cudnn.rnn.fp32_precision = 'ieee'",
    "cudnn.allow_tf32 = False",
    "mkldnn.conv.fp32_precision = 'bf16'",
    "cuda.matmul.allow_tf32 = True; torch.backends.cudnn.conv.fp32_precision = 'ieee'",
    "cuda.matmul.allow_fp16_accumulation = True; torch.set_float32_matmul_precision('medium')",
    f"{REDUCTION} = False, False",
    pytest.param(
        "cuda.preferred_blas_library('cublaslt')",
        marks=pytest.mark.skipif(not torch.backends.cuda.is_built(), reason="there is no cuBLASLt"),
    ),
    "cuda.enable_cudnn_sdp(False)",
    "cuda.allow_fp16_bf16_reduction_math_sdp(True)",
)


def apply(setting):
    exec(f"torch.backends.{setting}")


def effects():
    return {effect: eval(f"torch.backends.{effect}", {"torch": torch}) for effect in EFFECTS}


def in_child(work):
    """Some flags cannot be put back exactly in every release, so this process's stay untouched."""
    reading, writing = os.pipe()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # of threads, which the child shuns
        child = os.fork()
    if child == 0:
        try:
            os.write(writing, json.dumps(work()).encode())
        finally:
            os._exit(0)
    os.close(writing)
    with open(reading) as answer:
        text = answer.read()
    os.waitpid(child, 0)
    return json.loads(text)


@pytest.mark.parametrize("setting", SETTINGS)
def test_a_setting_is_carried_and_put_back(setting):
    defaults = flags.read_flags()

    def set_and_put_back():
        apply(setting)
        changed, wanted = flags.changed_flags(defaults), effects()
        flags.set_flags(defaults)
        return changed, wanted, effects(), flags.changed_flags(defaults)

    changed, wanted, restored, left = in_child(set_and_put_back)
    assert wanted != effects()
    assert restored == effects() and not left
    assert in_child(lambda: flags.set_flags(changed) or effects()) == wanted


@pytest.mark.parametrize("earlier", ["cuda.matmul.allow_tf32 = True", "fp32_precision = 'tf32'"])
def test_a_flag_that_was_put_back_still_inherits(earlier):
    def set_for_all(history):
        defaults = flags.read_flags()
        for setting in history:
            apply(setting)
            flags.set_flags(defaults)
        apply("fp32_precision = 'ieee'")
        return effects()

    assert in_child(lambda: set_for_all([earlier])) == in_child(lambda: set_for_all([]))


@pytest.mark.parametrize(
    ("setting", "libraries"),
    [
        ("fp32_precision = 'tf32'", ["cuda.matmul", "cudnn", "cudnn.rnn"]),
        ("cudnn.conv.fp32_precision = 'ieee'", ["cudnn.rnn"]),
        ("cudnn.rnn.fp32_precision = 'ieee'", ["cudnn"]),
        ("cuda.matmul.allow_tf32 = True; torch.backends.cudnn.allow_tf32 = False", ["cuda.matmul"]),
    ],
)
def test_each_library_has_its_own_say_on_tf32(setting, libraries):
    def ask():
        apply(setting)
        return list(filter(flags.uses_tf32, ("cuda.matmul", "cudnn", "cudnn.rnn")))

    assert in_child(ask) == libraries
