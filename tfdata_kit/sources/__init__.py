"""File formats, each read as blocks of named columns."""
