"""The circuit breaker. `counting` follows each thread's calls, and `fingerprints` says when two
calls or results are the same, and what they amount to."""
