"""Read each part as chunks, settle one plan from their evidence, and cast them to it."""
