"""Run the notebooks and store their outputs: `python notebooks/refresh.py [NOTEBOOK...]`."""

import base64
import io
import re
import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from PIL import Image


def smaller(png: str) -> str:
    """Plots have few colours, so a palette holds them in a third of the bytes."""
    stream = io.BytesIO()
    picture = Image.open(io.BytesIO(base64.b64decode(png))).convert("RGB")
    picture.quantize(256, dither=Image.Dither.NONE).save(stream, "png", optimize=True)
    return base64.b64encode(stream.getvalue()).decode()


def refresh(path: Path) -> None:
    notebook = nbformat.read(path, 4)
    client = NotebookClient(notebook, record_timing=False, store_widget_state=False)
    client.execute(cwd=str(path.parent))
    for data in (output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", ())):
        # A widget is dead once its kernel is, and the kernel's name for a cell is a temporary file.
        data.pop("application/vnd.jupyter.widget-view+json", None)
        if "text/plain" in data:
            data["text/plain"] = re.sub(r"\S*ipykernel_\d+\S\d+\.py", "cell", data["text/plain"])
        if "image/png" in data:
            data["image/png"] = smaller(data["image/png"])
    notebook.metadata.language_info = {"name": "python"}
    nbformat.write(notebook, path)


if __name__ == "__main__":
    for name in sys.argv[1:] or sorted(Path(__file__).parent.glob("*.ipynb")):
        refresh(Path(name).resolve())
