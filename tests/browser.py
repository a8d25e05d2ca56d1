"""A page as chromium has it after its scripts have run."""

import os
import subprocess


def render(address, profile, width=2400):
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += f" disable-component-update disable-sync dump-dom window-size={width},900"
    flags += " virtual-time-budget=20000" + " no-sandbox" * (os.geteuid() == 0)
    command = ["chromium", *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={profile}"]
    loopback_only = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    return subprocess.run(
        [*command, loopback_only, address], capture_output=True, text=True, timeout=180
    ).stdout
