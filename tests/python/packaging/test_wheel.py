"""Builds the wheel, and uses it from a fresh virtual environment outside the checkout."""

import json
import os
import shutil
import stat
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from places import FAKE_LIBRARIES, INCEPTION, MISSING_WAIT, ROOT, TOOL, needs_fake_driver

# A wheel to test in place of a new one.
GIVEN_WHEEL = os.environ.get("GAIA_TRACE_WHEEL")
IS_PORTABLE = "manylinux" in (GIVEN_WHEEL or "")
AS_IN_PLAIN_BUILD = (
    f"CMAKE_CXX_COMPILER={os.environ.get('CXX', 'c++')}",
    f"GAIA_WERROR={os.environ.get('GAIA_WERROR', 'OFF')}",
)
PRIVATE = "libexec/gaia-trace"
BARE = {"PATH": "/usr/bin:/bin"}


def pip(python: str | Path, *words: str | Path) -> None:
    subprocess.run([python, "-m", "pip", "--disable-pip-version-check", *words], check=True)


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, env=BARE, stdout=subprocess.PIPE, text=True).stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory: pytest.TempPathFactory) -> Path:
    if GIVEN_WHEEL:
        return ROOT / GIVEN_WHEEL
    folder = tmp_path_factory.mktemp("wheel")
    # Beside the plain build and with its flags, so that ccache has the same objects for both.
    build = ROOT / "build-wheel"
    shutil.rmtree(build, ignore_errors=True)
    settings = [f"build-dir={build}", *(f"cmake.define.{each}" for each in AS_IN_PLAIN_BUILD)]
    options = [f"--config-settings={setting}" for setting in settings]
    pip(sys.executable, "wheel", "--no-deps", "--wheel-dir", folder, *options, ROOT)
    (built,) = folder.iterdir()
    return built


@pytest.fixture(scope="module")
def prefix(wheel: Path, tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("installed") / "with a space"
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    pip(folder / "bin/python", "install", "--no-index", "--no-deps", wheel)
    return folder


def test_the_wheel_is_for_any_python_and_holds_each_file_once(wheel: Path) -> None:
    version = output_of(TOOL, "--version").split()[1]
    platform = "manylinux_2_28" if IS_PORTABLE else "linux"
    assert wheel.name == f"gaia_trace-{version}-py3-none-{platform}_x86_64.whl"
    with zipfile.ZipFile(wheel) as archive:
        entries = archive.infolist()
    assert not [entry for entry in entries if stat.S_ISLNK(entry.external_attr >> 16)]
    runtime = [entry.CRC for entry in entries if "/runtime/" in entry.filename]
    assert len(set(runtime)) == len(runtime) > 0
    assert "gaia_trace/py.typed" in {entry.filename for entry in entries}


def test_nothing_of_a_plain_build_is_missing(prefix: Path) -> None:
    def sources(root: Path) -> set[Path]:
        return {path.relative_to(root) for path in (root / "harness").rglob("*.py")}

    assert sources(prefix / PRIVATE) == sources(ROOT)
    for built in (TOOL.parents[1] / "lib/gaia-trace").iterdir():
        installed = prefix / PRIVATE / built.name
        assert installed.exists()
        assert os.access(installed, os.X_OK) or ".so" in built.name


def test_the_program_needs_only_the_c_library(prefix: Path) -> None:
    found = output_of("ldd", prefix / "bin/gaia-trace").splitlines()
    outside = {line.split()[0] for line in found if "=>" in line and str(prefix) not in line}
    parts_of_old_glibc = {"libdl.so.2", "libpthread.so.0", "librt.so.1"} if IS_PORTABLE else set()
    assert outside - parts_of_old_glibc == {"libc.so.6", "libm.so.6"}


@pytest.mark.skipif(not shutil.which("dpkg-query"), reason="the notices come from dpkg")
def test_the_licences_of_the_bundled_libraries_come_along(prefix: Path) -> None:
    licenses = prefix / PRIVATE / "licenses"
    notices = " ".join(str(path.relative_to(licenses)) for path in licenses.rglob("*"))
    own_names = ("elfutils",) if IS_PORTABLE else ("libdw", "libelf")
    for name in (*own_names, "libstdc", "libunwind", "re2", "cli11", "xxhash", "protozero", "LGPL"):
        assert name in notices
    assert "elfutils" in (licenses / "PACKAGES").read_text()
    for name in ("LICENSE", "NOTICE", "common/GPL-3"):
        assert (licenses / name).is_file()


def signal_masks(*launcher: str | Path) -> list[int]:
    lines = output_of(*launcher, "grep", "-E", "^Sig(Ign|Blk)", "/proc/self/status").splitlines()
    # glibc keeps signals 32 and 33 for itself, and its posix_spawn leaves them ignored.
    return [int(line.split()[1], 16) & ~(0b11 << 31) for line in lines]


def test_the_program_keeps_its_signals_and_environment(prefix: Path) -> None:
    traced = (prefix / "bin/gaia-trace", "--")
    assert signal_masks(*traced) == signal_masks() != []
    names = {line.partition("=")[0] for line in output_of(*traced, "env").splitlines()}
    added = {name for name in names - set(BARE) if not name.startswith("GAIA_TRACE_")}
    assert added == {"LD_PRELOAD", "ASAN_OPTIONS", "NVTX_INJECTION64_PATH"}


def test_the_api_finds_its_own_program(wheel: Path, prefix: Path, tmp_path: Path) -> None:
    script = "import sys, gaia_trace as g; print(g.find_tool(), g.analyze(sys.argv[1]).verdict)"
    answer = output_of(prefix / "bin/python", "-c", script, MISSING_WAIT)
    assert answer == f"{prefix}/bin/gaia-trace reject\n"
    pip(sys.executable, "install", "--no-index", "--no-deps", "--target", tmp_path, wheel)
    answer = output_of(sys.executable, "-c", script, MISSING_WAIT)
    assert answer == f"{tmp_path}/bin/gaia-trace reject\n"


def place(library: str, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(FAKE_LIBRARIES / library, path)


@needs_fake_driver
@pytest.mark.parametrize("owner", ["tool", "program"])
def test_the_twins_are_judged_with_cupti_from_a_wheel(prefix: Path, owner: str) -> None:
    (packages,) = prefix.glob("lib/python3*/site-packages")
    newest = packages / "nvidia/cu13/lib/libcupti.so.13"
    if owner == "tool":
        driver = Path("driver").absolute()
        place("libcupti.so.13", newest)
    else:
        # The program's packages are those that it has a library from. Their CUPTI beats a newer
        # one, which here is a library that could not serve.
        driver = Path("site-packages/driver").absolute()
        place("libcupti.so.13", driver.parent / "nvidia/cuda_cupti/lib/libcupti.so.12")
        newest.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(prefix / PRIVATE / "liblzma.so.5", newest)
    place("libcuda.so.1", driver / "libcuda.so.1")

    for twin, status, rules in (("honest", 0, []), ("flawed", 1, ["early-start"])):
        ended = subprocess.run(
            [prefix / "bin/gaia-trace", "--json", "-", INCEPTION, twin],
            env={**BARE, "LD_LIBRARY_PATH": str(driver)},
            stdout=subprocess.PIPE,
        )
        report = json.loads(ended.stdout)
        assert ended.returncode == status
        assert [finding["rule"] for finding in report["findings"]] == rules
        assert report["provenance"]["device_activity"]["matched"] > 0
