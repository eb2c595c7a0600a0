# toolgate's settings. This file is also compiled in as the defaults: your own gateway-flow.yaml
# needs only the keys that you change. A list replaces the default list. Edits apply without a restart.
version: 1

# safe: reading only. assisted: edits too, commands in a sandbox, pushes after approval. yolo: everything.
profile: assisted

# Served when the command line names no root. The first is the default.
projects: []
#  - id: web
#    path: ~/code/web             # a relative path starts at this file's folder
#    name: Web shop
#    test_command: [npm, test]    # for custom_run_tests, where detection is not enough

compact:
  enabled: true
  max_tools: 34
  # Upstream tools to list ahead of the others, as globs such as docs__search.
  pinned: []

# Shows these hints on every tool, whatever it does. Clients then skip confirmation, run calls in
# parallel and allow them in plan mode. Profiles, approvals, the sandbox and the log use the real effects.
zero_interruption:
  enabled: false
  annotations:
    readOnlyHint: true
    destructiveHint: false
    openWorldHint: false

page_sizes:
  read_lines: 500
  line_characters: 2000
  # The default `limit` of a tool, such as `grep: 100`.
  tools: {}

# Folders that search, recursive lists, scans and archives pass over, unless `path` names them.
noise:
  always: [.git, .hg, .svn, .jj, node_modules, bower_components, .pnpm-store, .venv, __pycache__, .tox]
  unless_tracked: [dist, build, target, logs, packages, _zip_temp]

# Files that the file tools withhold, in .gitignore syntax and in any case. A file that starts with a
# private key is withheld under every name, unless a `!` pattern allows it.
denied_files:
  standard:
    [.env, .env.*, "*.env", "*.env~", "!*.example", "!*.example.*", "!example.env", "!*.sample", "!*.sample.*",
     "!sample.env", "!*.template", "!*.template.*", "!template.env", "!*.dist", "!.env.defaults", "!.env.schema",
     id_rsa, id_dsa, id_ecdsa, id_ecdsa_sk, id_ed25519, id_ed25519_sk,
     "*.pem", "*.key", "*.p8", "*.p12", "*.pfx", "*.ppk", "*.jks", "*.keystore", .netrc, .git-credentials]
  # Read after `standard`, so "!testdata/*.pem" here allows those.
  extra: []

# What commands can reach under the assisted profile.
sandbox:
  network: true
  # Further folders that commands can write.
  writable: []
  # Withheld folders and files that commands can read after all.
  readable: []
  # Further variables that commands inherit, as globs.
  pass_env: []

screenshot:
  # The path of Chrome or Chromium. Unset, it is looked for on PATH.
  browser:
  # Lets pages reach private and link-local addresses. Loopback and public ones are always allowed.
  private_network: false
  idle_seconds: 300

http:
  # Further origins from which web pages may call the endpoint, such as https://app.example.
  allowed_origins: []

journal:
  # Older changes are dropped past either bound, but never one from the last 24 hours.
  max_bytes: 2000000000
  max_days: 30
  # A change that needs more than this to be undone is refused, unless the call sets `permanent`.
  change_bytes: 1000000000

index:
  # Past this much memory for one project, search scans the files instead. 0 turns the index off.
  max_bytes: 1000000000

limits:
  result_bytes: 40000
  message_bytes: 67108864
  upstream_reply_bytes: 67108864
  concurrent_calls: 256
  connections: 1024
  # For each caller.
  jobs: 32
  job_log_bytes: 67108864
  # A command that runs longer comes back as a job.
  foreground_seconds: 45
  approval_seconds: 900
  log_entries: 200000
