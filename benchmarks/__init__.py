"""Speed, memory and accuracy, each as ratios from one run: `python -m benchmarks.NAME`."""
