"""Fine-tuning image networks in PyTorch."""
