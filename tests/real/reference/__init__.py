"""The independent sources of expected answers, for the fixtures, real tests and benchmark."""
