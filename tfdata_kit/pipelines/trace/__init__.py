"""Follow a few elements through the stages of a pipeline, and draw where they go."""
