"""Random sentence encoders on SentEval: how much of an encoder's score needs no training?"""

import lazy_loader

from untrained import old_pickles

__version__ = "0.1.0"

# The names in `__init__.pyi` are imported on first use, so that no heavy library loads here.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
old_pickles.install()
