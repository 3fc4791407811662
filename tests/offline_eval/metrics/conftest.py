import importlib
import importlib.util
import warnings

import pytest


@pytest.fixture(scope="module")
def tsb_ad(require):
    require(importlib.util.find_spec("TSB_AD"), "needs the reference: pip install --no-deps tsb-ad")

    def load(name):
        with warnings.catch_warnings(action="ignore"):
            return importlib.import_module(f"TSB_AD.{name}")

    return load
