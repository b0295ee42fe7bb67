import nbformat
import pytest


@pytest.fixture(scope="session")
def write_notebook():
    """Write cells given as text: "md:" starts prose and "parameters:" the tagged cell."""

    def cell(text):
        if text.startswith("md:"):
            return nbformat.v4.new_markdown_cell(text[3:])
        tags = ["parameters"] if text.startswith("parameters:") else []
        return nbformat.v4.new_code_cell(text.removeprefix("parameters:"), metadata={"tags": tags})

    def write(path, *cells):
        path.parent.mkdir(parents=True, exist_ok=True)
        kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
        notebook = nbformat.v4.new_notebook(
            cells=[*map(cell, cells)], metadata={"kernelspec": kernel}
        )
        nbformat.write(notebook, path)
        return path

    return write
