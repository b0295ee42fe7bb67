"""Exercise checks, handouts, grading and papermill runs."""
