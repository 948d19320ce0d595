"""The ways to the set-up dialog, in a real desktop. tests/install runs the set-up itself."""

from pathlib import Path

import pytest

from scripts.qgis_profile import Profile

USABLE = {"algorithm": "floodxai:setup_backend", "blocker": None}


@pytest.fixture(scope="module")
def seen(qgis, in_desktop, tmp_path_factory):
    profile = Profile(qgis.programs, tmp_path_factory.mktemp("no backend"))
    del profile.environment["FLOODXAI_PYTHON"]
    return in_desktop(profile, Path(__file__).with_name("setup_session.py"))


def test_the_first_messages_button_opens_set_up_after_a_garbage_collection(seen):
    assert seen("from_the_message") == USABLE | {"messages": 0}


def test_the_options_window_does_not_block_the_set_up_that_it_opens(seen):
    assert seen("from_the_settings") == USABLE


def test_the_python_to_build_on_is_remembered_and_can_be_cleared(seen):
    asked = seen("base_pythons")
    assert (asked["left alone"], asked["cleared"]) == (asked["last"], "")
