"""Fetches files from the first of their addresses that gives the right bytes."""

import os


def is_offline() -> bool:
    switches = (os.environ.get(name, "") for name in ("UNTRAINED_OFFLINE", "HF_HUB_OFFLINE"))
    return any(switch.lower() in ("1", "true", "yes", "on") for switch in switches)
