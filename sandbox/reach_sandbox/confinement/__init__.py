"""Turn grants into Landlock rules, seccomp filters and dropped privileges."""
