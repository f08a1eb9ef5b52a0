"""The contexts that a test may try: their shapes, read from annotations, and likely values."""
