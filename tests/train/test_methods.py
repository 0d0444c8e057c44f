"""Every registered method gets every generic check."""

import os
from pathlib import Path

import pytest
from conftest import Program
from method_checks import CHECKS, REGIMES, make_planted_pack, methods_of


@pytest.fixture(scope="module")
def planted_pack(kshot, tmp_path_factory):
    return make_planted_pack(kshot, tmp_path_factory.mktemp("planted"))


@pytest.mark.parametrize("check", CHECKS)
@pytest.mark.parametrize("regime", REGIMES)
@pytest.mark.parametrize("method", methods_of(Program(Path(os.environ["KSHOT_PROGRAM"]))))
def test_a_method(kshot, planted_pack, tmp_path, method, regime, check):
    check(kshot, planted_pack, tmp_path, method, regime)
