import copy

import pytest

from actlets_recognition.features.selection import resolve_channels
from actlets_training.bank import BankError
from tests.fixtures.make_model import create_tiny_bank


def test_bank_with_an_unknown_recipe_is_rejected(tmp_path):
    copy.replace(create_tiny_bank(), recipe="future").save(tmp_path / "a.bank")
    with pytest.raises(BankError, match=r"a\.bank: created by the recipe 'future'.*Upgrade"):
        resolve_channels(bank=tmp_path / "a.bank")


def test_channel_names_accept_the_command_line_syntax():
    assert [channel.name for channel in resolve_channels("Actlet, fisher")] == ["actlet", "fisher"]
