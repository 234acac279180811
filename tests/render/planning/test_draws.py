import pytest

from actlets_render.planning.draws import RandomDraws


@pytest.fixture
def draws(monkeypatch):
    monkeypatch.setattr(RandomDraws, "draw_fraction", lambda *_: pytest.fail("seeded a generator"))
    return RandomDraws(0)


def test_constant_draws_seed_no_generator(draws):
    # The manifest distinguishes 6 from 6.0, and 0.0 from -0.0.
    assert repr(draws.draw_float("elevation", (6, 6))) == "6.0"
    assert repr(draws.draw_float("warmth", (-0.0, -0.0))) == "0.0"
    assert draws.draw_integer("compression", (18, 18)) == 18
    assert draws.draw_item("framing", ["body"]) == "body"
