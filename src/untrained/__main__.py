import sys

from untrained.cli import main

sys.exit(main())
