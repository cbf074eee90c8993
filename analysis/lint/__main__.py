"""`python -m polyregion.analysis.lint`, the same as the `polyregion` command."""

import sys

from .cli import main

sys.exit(main())
