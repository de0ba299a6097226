from collections.abc import Iterator

import pytest
from support import Gate


@pytest.fixture(scope="session")
def gate(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Gate]:
    """One streaming batch serves every test, as PyTorch takes seconds to import."""
    with Gate(tmp_path_factory.mktemp("gate")) as running:
        yield running
