"""Post-training INT8 quantization of an ONNX graph: equalise, round with compensation, rewrite."""
