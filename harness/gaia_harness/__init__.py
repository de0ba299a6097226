"""The Python side of `gaia-trace gate`. docs/gate.md describes its processes and its checks."""
