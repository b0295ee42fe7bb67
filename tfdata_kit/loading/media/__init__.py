"""Images, sounds and texts, in files or behind URLs."""
