"""The names that a candidate takes from its reference without importing them."""

import builtins
import symtable
from collections.abc import Iterator
from pathlib import Path


def _global_symbols(table: symtable.SymbolTable, is_top: bool = True) -> Iterator[symtable.Symbol]:
    yield from (symbol for symbol in table.get_symbols() if is_top or symbol.is_global())
    for child in table.get_children():
        yield from _global_symbols(child, is_top=False)


def _used_and_bound(path: Path) -> tuple[set[str], set[str]]:
    try:
        table = symtable.symtable(path.read_text(errors="replace"), str(path), "exec")
    except (SyntaxError, ValueError):
        return set(), set()  # Importing the file says what is wrong with it.
    symbols = list(_global_symbols(table))
    used = {symbol.get_name() for symbol in symbols if symbol.is_referenced()}
    return used, {s.get_name() for s in symbols if s.is_assigned() or s.is_imported()}


def borrowed_names(candidate: Path, reference: Path) -> set[str]:
    """Global names that the candidate reads, and that only the reference defines."""
    used, bound = _used_and_bound(candidate)
    missing = used - bound - vars(builtins).keys()
    return missing & _used_and_bound(reference)[1] if missing else set()
