"""Build the website into site/, and fail on a warning, a dead link or a file from another host."""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

from sphinx.cmd.build import build_main

from .audit import faults
from .downloads import Repository, write_student_notebooks
from .sources import ROOT, write_sources

SITE = ROOT / "site"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.website", description=__doc__)
    parser.add_argument("--repository", default="", help="such as https://github.com/OWNER/NAME")
    parser.add_argument("--branch", default="gh-pages", help="where site/ will be pushed")
    options = parser.parse_args()
    try:
        repository = Repository(options.repository, options.branch) if options.repository else None
    except ValueError as error:
        parser.error(str(error))

    with tempfile.TemporaryDirectory() as scratch:
        sources, built = Path(scratch, "sources"), Path(scratch, "built")
        write_sources(sources, repository)
        arguments = [str(sources), str(built), "--quiet", "--fail-on-warning"]
        arguments += ["--conf-dir", str(Path(__file__).parent)]
        arguments += ["--doctree-dir", str(Path(scratch, "doctrees"))]
        arguments += ["--define", f"repository={repository.address if repository else ''}"]
        if build_main(arguments) != 0:
            sys.exit("The site was not built: see the messages above.")
        write_student_notebooks(built, repository)
        if SITE.exists():
            shutil.rmtree(SITE)
        shutil.move(built, SITE)

    if found := faults(SITE):
        sys.exit("\n".join(found))
    print("Built the site. Open site/index.html in a browser.")


if __name__ == "__main__":
    main()
