"""``python -m vividq``, the same as the ``vividq`` command."""

import sys

from vividq.commands import main

if __name__ == "__main__":
    sys.exit(main())
