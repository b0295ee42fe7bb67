"""The only code that touches TensorFlow's private names."""
