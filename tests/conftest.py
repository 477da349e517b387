from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared_data():
    """The real data sets beside the checkout. Only tests that need them may skip."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs ../shared/data")
    return folder
