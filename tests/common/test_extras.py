import pytest

from actlets_common import extras
from actlets_common.errors import ActletsError


@pytest.fixture
def installer_path(tmp_path, monkeypatch):
    """The path of the installer script, with the "train" extra mapped to a missing module."""
    monkeypatch.setitem(extras._MODULES_BY_EXTRA, "train", ("missing_module",))
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ACTLETS_INSTALL_EXTRA", str(tmp_path / "install"))
    return tmp_path / "install"


def test_missing_extra_is_installed_once(installer_path):
    installer_path.write_text('echo "$1" >> calls.log; touch missing_module.py\n')
    for _ in range(2):
        extras.require_extra("train", "training")
    assert installer_path.with_name("calls.log").read_text() == "train\n"


def test_failed_installation_raises_error_with_install_command(installer_path):
    installer_path.write_text("exit 1\n")
    with pytest.raises(ActletsError, match=r"training needs missing_module.*install-extra train"):
        extras.require_extra("train", "training")
