"""Holds includes and imports to layers.txt, and each folder to its number of modules.

usage: layers.py FILE...    from the project's root
"""

import ast
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

MOST_MODULES = 20
# They join the layers into a program.
ENTRY_POINTS = {"cli/main.cpp", "harness/gate_server.py", "harness/gaia_harness/__init__.py"}

Table = dict[Path, set[Path]]


def read_table(path: Path) -> Table:
    rows = (line.partition(":") for line in path.read_text().splitlines())
    return {
        Path(folder): set(map(Path, others.split()))
        for folder, colon, others in rows
        if colon and not folder.startswith("#")
    }


def layer_of(path: Path, table: Table) -> Path | None:
    return next((folder for folder in (path, *path.parents) if folder in table), None)


def imports_of(file: Path) -> Iterator[tuple[int, Path]]:
    """Each line that imports from the file's own package, and the path that it names."""
    root = Path(file.parts[0])
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            base, names = root, [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = file.parents[node.level - 1] if node.level else root
            names = [f"{node.module or ''}.{alias.name}" for alias in node.names]
        else:
            continue
        for parts in (name.strip(".").split(".") for name in names):
            if base != root or (root / parts[0]).is_dir():
                yield node.lineno, base.joinpath(*parts)


def includes_of(file: Path) -> Iterator[tuple[int, Path]]:
    for number, line in enumerate(file.read_text().splitlines(), 1):
        if found := re.match(r'\s*#\s*include\s*"([^"]+)"', line):
            yield number, Path(found[1])


def misuses(file: Path, table: Table) -> Iterator[str]:
    own = layer_of(file, table)
    if own is None:
        is_product = any(folder.parts[0] == file.parts[0] for folder in table)
        if is_product and str(file) not in ENTRY_POINTS:
            yield f"{file}: its folder has no row in layers.txt"
        return
    for line, used in imports_of(file) if file.suffix == ".py" else includes_of(file):
        if layer_of(used, table) not in {own, *table[own]}:
            yield f"{file}:{line}: {own} may not use {used}"


def crowded(files: list[Path]) -> Iterator[str]:
    """A header and its source are one module."""
    modules: dict[Path, set[str]] = defaultdict(set)
    for file in files:
        if file.stem != "__init__":
            modules[file.parent].add(file.stem)
    for folder, names in modules.items():
        if len(names) > MOST_MODULES:
            yield f"{folder}: {len(names)} modules, and at most {MOST_MODULES} may share a folder"


def main() -> int:
    table = read_table(Path("layers.txt"))
    files = list(map(Path, sys.argv[1:]))
    faults = [fault for file in files for fault in misuses(file, table)] + list(crowded(files))
    for fault in faults:
        print(fault)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
