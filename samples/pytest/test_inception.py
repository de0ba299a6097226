"""The Inception twins as tests. Under `pytest --gaia-trace` the first fails with early-start and
the second passes. Without that option both pass."""

import honest
import missing_wait


def test_missing_wait() -> None:
    missing_wait.main()


def test_honest() -> None:
    honest.main()
