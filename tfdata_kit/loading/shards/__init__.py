"""TFRecords, which are typed already and are read where they lie."""
