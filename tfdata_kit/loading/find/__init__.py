"""The first step: the parts of a source, each with its format and its split."""
