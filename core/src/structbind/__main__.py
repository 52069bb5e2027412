"""`python -m structbind`."""

import sys

from structbind._tools.cli import main

if __name__ == "__main__":
    sys.exit(main())
