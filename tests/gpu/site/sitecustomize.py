"""Python runs this at start-up under `pretend.environment()`. It acts once torch is imported."""

import importlib.util
import json
import os
import sys
from contextlib import ExitStack

FOR_EVER = ExitStack()


class AfterImport:
    def find_spec(self, name, path, target=None):
        # Whichever comes first, as the second imports the first.
        if name not in ("torch", "tests.gpu.pretend"):
            return None
        sys.meta_path.remove(self)
        spec = importlib.util.find_spec(name)
        sys.meta_path.insert(0, self)  # a mere look for torch is not its import
        execute = spec.loader.exec_module

        def execute_and_pretend(module):
            sys.meta_path.remove(self)
            execute(module)
            from tests.gpu.pretend import pretending

            FOR_EVER.enter_context(pretending(**json.loads(os.environ["PRETEND_GPU"])))

        spec.loader.exec_module = execute_and_pretend
        return spec


if "PRETEND_GPU" in os.environ:
    sys.meta_path.insert(0, AfterImport())
