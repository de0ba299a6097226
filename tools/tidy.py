"""Runs clang-tidy on each compiled source once, a whole folder at a time.

usage: tidy.py CLANG_TIDY BUILD JOBS [PATH...]    only the units that hold a file under a PATH

The sources of a unit are joined into one file, since some checks look only at the main file.
"""

import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

# The check for repeated includes starts afresh at a macro.
SEPARATOR = "#undef GAIA_NEXT_FILE\n"
# The compiler's own warnings are for the builds to report.
QUIET = ("-Wno-error", "-Wno-unknown-warning-option", "-Wno-ignored-optimization-argument")


@dataclass
class Unit:
    sources: list[Path]
    joined: Path
    directory: str
    command: str

    def write(self) -> None:
        self.joined.write_text("".join(source.read_text() + SEPARATOR for source in self.sources))

    def place_of(self, line: int) -> str:
        for source in self.sources:
            lines = source.read_text().count("\n") + SEPARATOR.count("\n")
            if line <= lines:
                break
            line -= lines
        return f"{source}:{line}"


def find_units(build: Path) -> list[Unit]:
    units: list[Unit] = []
    seen: set[Path] = set()
    for entry in json.loads((build / "compile_commands.json").read_text()):
        file = Path(entry["file"])
        sources = [file]
        if file.is_relative_to(build):
            sources = list(map(Path, re.findall(r'#include "(/.*\.cpp)"', file.read_text())))
        if not seen.issuperset(sources):
            seen.update(sources)
            joined = build / "tidy" / f"{len(units)}.cpp"
            command = entry["command"].replace(str(file), str(joined))
            units.append(Unit(sources, joined, entry["directory"], command))
    return units


def lint(unit: Unit, program: str) -> bool:
    unit.write()
    options = ["--quiet", "--config-file=.clang-tidy", *(f"--extra-arg={flag}" for flag in QUIET)]
    ended = subprocess.run(
        [program, "-p", unit.joined.parent, *options, unit.joined],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    if ended.returncode != 0:
        places = re.escape(str(unit.joined)) + r":(\d+)"
        print(re.sub(places, lambda found: unit.place_of(int(found[1])), ended.stdout), flush=True)
    return ended.returncode == 0


def main() -> int:
    program, build, jobs = sys.argv[1], Path(sys.argv[2]).resolve(), int(sys.argv[3])
    wanted = [Path(path).resolve() for path in sys.argv[4:] or ["."]]
    units = find_units(build)
    commands = [
        {"directory": unit.directory, "command": unit.command, "file": str(unit.joined)}
        for unit in units
    ]
    (build / "tidy").mkdir(exist_ok=True)
    (build / "tidy/compile_commands.json").write_text(json.dumps(commands))
    chosen = [
        unit
        for unit in units
        if any(source.is_relative_to(path) for source in unit.sources for path in wanted)
    ]
    chosen.sort(key=lambda unit: -len(unit.sources))
    with ThreadPoolExecutor(jobs) as pool:
        results = list(pool.map(lambda unit: lint(unit, program), chosen))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
