from tests.support.dataset_fixtures import *  # noqa: F403
