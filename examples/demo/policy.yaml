defaults:
  timeout_profile: fast
  limits: {memory_mb: 200}
  output: {max_chars: 600}
tools:
  summarise_sales:
    sandbox: {read: [sales.csv]}
  loop_for_ever:
    timeout_ms: 300
