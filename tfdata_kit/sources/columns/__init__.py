"""One reader for each kind of column. It checks values, settles their type and converts them."""
