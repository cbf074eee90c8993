"""Draw the README's picture: `python docs/images/make_picture.py [OUTPUT.png]`."""

import sys
from pathlib import Path

from matplotlib.figure import Figure

from polyregion.affine import parse_file
from polyregion.analysis import check_bounds
from polyregion.analysis.notebook import plot_region

HERE = Path(__file__).resolve().parent


def main(output: Path) -> None:
    check = check_bounds(parse_file(HERE.parents[1] / "examples/bugs/tiled.mlir"))[0]
    figure = Figure(figsize=(8.4, 3.9), layout="constrained")
    left, right = figure.subplots(1, 2, gridspec_kw={"wspace": 0.05})
    plot_region(check, loop_depth=2, ax=left)
    plot_region(check.node, loop_depth=0, ax=right)
    left.set_title(f"one tile of the {left.get_title()}", fontsize=10)
    right.set_title(f"all tiles of the {right.get_title()}", fontsize=10)
    figure.savefig(output, dpi=180, bbox_inches="tight", metadata={"Software": None})


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else HERE / "overflow.png")
