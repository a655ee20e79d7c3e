"""What the Java and Python bindings add to a call."""
