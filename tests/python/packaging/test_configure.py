"""What a build says where something that it needs is missing."""

import os
import subprocess
import sys
from pathlib import Path

from places import ROOT


def failure_of(*command: str | Path, **variables: str) -> str:
    ended = subprocess.run(command, env={**os.environ, **variables}, capture_output=True, text=True)
    assert ended.returncode != 0
    return " ".join(ended.stderr.split())


def test_all_missing_packages_are_named_at_once() -> None:
    hidden = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ("CLI11", "nlohmann_json")]
    message = failure_of("cmake", "-S", ROOT, "-B", "build", *hidden)
    assert "apt-get install libcli11-dev nlohmann-json3-dev" in message


def test_headers_that_are_too_old_are_refused(tmp_path: Path) -> None:
    for name in ("cuda.h", "cupti_activity.h", "crt/host_defines.h", "nvtx3/nvToolsExt.h"):
        header = tmp_path / "include" / name
        header.parent.mkdir(parents=True, exist_ok=True)
        header.write_text("#define CUDA_VERSION 12030\n")
    message = failure_of("cmake", "-S", ROOT, "-B", "build", f"-DCUDAToolkit_ROOT={tmp_path}")
    assert "CUDA 12.4 or later" in message and "has CUDA_VERSION 12030" in message


def test_pip_does_not_fall_back_on_the_analyzer(tmp_path: Path) -> None:
    message = failure_of(
        *(sys.executable, "-m", "pip", "wheel", "--no-deps", ROOT),
        CMAKE_ARGS="-DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64",
        SKBUILD_BUILD_DIR=str(tmp_path / "build"),
    )
    assert "needs Linux on x86-64" in message and "GAIA_WITH_CUDA=OFF" in message
