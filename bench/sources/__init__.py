"""One tagger from a frozen graph, a SavedModel and a folder, beside ONNX Runtime."""
