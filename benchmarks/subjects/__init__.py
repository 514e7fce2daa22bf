"""Made-up parts, surfaces and camera views, with and without faults, to fit `inspect` to."""
