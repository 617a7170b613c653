"""Read policy files and decide. Decisions do no I/O; time and randomness are passed in."""
