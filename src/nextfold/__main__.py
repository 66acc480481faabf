"""``python -m nextfold``."""

import sys

from nextfold.cli import main

if __name__ == "__main__":
    sys.exit(main())
