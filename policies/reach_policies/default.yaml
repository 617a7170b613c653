# The built-in policy. Any key can be set under `defaults`, or for some tools under `tools`.
defaults:
  timeout_profile: normal     # fast 2 s, normal 8 s, heavy 30 s
  timeout_ms: null            # in place of the profile
  load_timeout_ms: 30000      # for importing the handler, and again for its setup
  max_concurrency: 3          # per tool; past it: busy
  queue_ms: 0                 # how long to wait for a place first
  idempotent: false           # safe to repeat, and so to retry
  retry_policy:
    max_attempts: 2
    backoff_ms: 500
    factor: 2
    jitter: 0.2               # each pause is up to this much longer
    max_backoff_ms: 30000
    retryable_error_types: [timeout, network_error, http_503]
  limits:
    memory_mb: 1024           # resident, for a worker and its descendants
    cpu_seconds: null         # per call
    processes: 64             # threads count too
    result_mb: 16
  sandbox:
    read: []                  # beyond the interpreter, libraries and the handler's code
    write: []                 # beyond its private scratch folder
    env: []                   # names of variables to pass in
    subprocess: false
    isolation: tenant         # who may share a warm worker: tool | tenant | call (nobody)
    enforce: true             # false: a separate process and limits only
  arguments:
    ignore: []                # undeclared names to drop, rather than refuse
  output:
    max_chars: 5000           # null: never cut
    html: strip               # strip | sanitize | keep
    keep_tags: [a, b, strong, i, em, code, pre, p, br, ul, ol, li, table, tr, th, td]
