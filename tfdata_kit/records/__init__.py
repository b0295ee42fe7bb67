"""TFRecord framing, Example building, surveys and parse specs."""
