"""`python -m polyregion.analysis.lint`, the same as the `polyregion` command."""

import sys

from ..cli.main import main

sys.exit(main())
