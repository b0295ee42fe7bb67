"""What a notebook shows. The only package that imports ipywidgets."""
