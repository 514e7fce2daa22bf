"""Runs the backbones: workers, batching, export, ONNX Runtime, torch and devices."""
