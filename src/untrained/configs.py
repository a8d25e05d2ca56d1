"""Where the YAML files are: in the package once it is installed, and beside `src` in a checkout."""

from pathlib import Path


def config_folder() -> Path:
    package = Path(__file__).resolve().parent
    installed = package / "conf"
    return installed if installed.is_dir() else package.parents[1] / "conf"
