"""The clock, threads, the process and onnxruntime."""
