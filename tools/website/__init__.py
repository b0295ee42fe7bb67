"""The course as a static website. `make site` builds it, as docs/contributing.md describes."""
