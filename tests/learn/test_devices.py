"""Devices are imitated: PyTorch is told to list ones that this machine does not have."""

import pytest
import torch

from floodxai import InputError
from floodxai.learn import devices
from floodxai.runtime import executor, feedback

pytestmark = pytest.mark.skipif(bool(devices.present_devices()), reason="a real device is here")


def test_the_trial_passes_on_a_device_that_works():
    with torch.inference_mode():
        assert devices.fault_of("cpu") == ""


def test_auto_passes_over_a_listed_card_that_cannot_compute(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    events = []
    with feedback.recording(events.append):
        assert devices.pick_device("auto") == "cpu"
    assert "The cuda device does not work" in events[0]["text"]
    with pytest.raises(InputError, match="The cuda device does not work"):
        devices.pick_device("cuda")


def test_mps_gets_one_thread_until_the_tool_ends(monkeypatch):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setattr(devices, "fault_of", lambda device: "")
    with executor.budget(4):
        with executor.budget(3):
            assert (devices.pick_device("auto"), executor.threads()) == ("mps", 1)
        assert executor.threads() == 4
