"""The course as a static website. `make site` builds it; docs/website.md says how to publish it."""
