"""ONNX conversion, quantization and verification."""
