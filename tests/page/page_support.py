"""Runs the real tool, and makes the traces that no sample has."""

import io
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import zstandard

ROOT = Path(__file__).resolve().parents[2]
TOOL = Path(os.environ.get("GAIA_TRACE_TOOL", ROOT / "build/bin/gaia-trace")).absolute()
FAKE_DRIVER = TOOL.parent.parent / "tests/fake_driver/lib"
VERDICT_CODES = (0, 1, 3)
HEADER_BYTES = 16
TEXT_TAG = 0


def trace_named(name):
    return ROOT / "tests/traces" / f"{name}.gaiatrace"


def run_tool(*arguments, **settings):
    result = subprocess.run([TOOL, *arguments], capture_output=True, text=True, **settings)
    assert result.returncode in VERDICT_CODES, result.stderr
    return result


def write_page(trace, file, *options):
    run_tool("analyze", trace, "--html", file, *options)
    return file


def data_of(file):
    return json.loads(re.search(r'id="data">(.*?)</script>', file.read_text())[1])


def record_launches(trace, windows, launches, *options):
    """Stream 4 of 4 escapes from each window."""
    if not FAKE_DRIVER.is_dir():
        pytest.skip("this build has no shim and no fake driver")
    program = [sys.executable, ROOT / "bench/page_launches.py", str(windows), str(launches)]
    environment = {**os.environ, "LD_LIBRARY_PATH": str(FAKE_DRIVER)}
    run_tool("-o", trace, *options, "--", *program, env=environment)
    return trace


def _read_number(stream):
    number = shift = 0
    while (byte := stream.read(1)[0]) & 0x80:
        number |= (byte & 0x7F) << shift
        shift += 7
    return number | byte << shift


def _number(value):
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _number(value >> 7)


def _sized(content):
    return _number(len(content)) + content


def with_texts_changed(trace, copy, change):
    """Copies a trace, passing each interned text through `change`. See docs/trace-format.md."""
    content = trace.read_bytes()
    records = zstandard.ZstdDecompressor().decompressobj().decompress(content[HEADER_BYTES:])
    stream, changed = io.BytesIO(records), bytearray()
    while stream.tell() < len(records):
        tag = _read_number(stream)
        body = stream.read(_read_number(stream))
        if tag == TEXT_TAG:
            fields = io.BytesIO(body)
            body = _number(_read_number(fields)) + _sized(change(fields.read(_read_number(fields))))
        changed += _number(tag) + _sized(body)
    compressed = zstandard.ZstdCompressor(write_checksum=True).compress(changed)
    copy.write_bytes(content[:HEADER_BYTES] + compressed)
    return copy
