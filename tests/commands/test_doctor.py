import contextlib
import ctypes
import re
import subprocess
import sys

import pytest


def statuses(done):
    return {m[2]: m[1] for m in re.finditer(r"^(ok|warn|FAIL) +(\S+)", done.stdout, re.MULTILINE)}


def assert_each_fault_has_a_remedy(done):
    assert done.stdout.count("fix: ") == sum(status != "ok" for status in statuses(done).values())


def test_a_working_machine(gaia, fake_driver):
    done = gaia("doctor", "--python", sys.executable, **fake_driver)
    assert done.returncode == 0, done.stdout
    for subject in ("install", "driver", "GPU", "CUPTI", "self-test", "Python"):
        assert statuses(done)[subject] == "ok", done.stdout


def test_no_driver(gaia, fake_driver):
    with contextlib.suppress(OSError):
        ctypes.CDLL("libcuda.so.1")
        pytest.skip("this machine has a driver")
    done = gaia("doctor", LD_LIBRARY_PATH="")
    assert (done.returncode, statuses(done)["driver"]) == (1, "FAIL")
    assert_each_fault_has_a_remedy(done)


def test_no_cupti_and_no_python_only_warn(gaia, fake_driver):
    done = gaia("doctor", "--python", "./none", GAIA_TRACE_CUPTI="./none.so", **fake_driver)
    assert done.returncode == 0, done.stdout
    assert (statuses(done)["CUPTI"], statuses(done)["Python"]) == ("warn", "warn")
    assert_each_fault_has_a_remedy(done)


def test_a_replaced_clock_fails_the_self_test(gaia, fake_driver, tmp_path):
    source = tmp_path / "clock.cpp"
    source.write_text('extern "C" long clock() { return 0; }')
    subprocess.run(["c++", "-shared", "-fPIC", "-o", tmp_path / "clock.so", source], check=True)
    done = gaia("doctor", LD_PRELOAD=str(tmp_path / "clock.so"), **fake_driver)
    assert (done.returncode, statuses(done)["self-test"]) == (1, "FAIL")
    assert_each_fault_has_a_remedy(done)
