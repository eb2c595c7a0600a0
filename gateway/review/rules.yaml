# Rules on one added line. `files` are extensions; without them a rule covers every text file.
# `outside_tests` leaves out files that are tests. Patterns start at the line's start or follow code,
# so that comments and strings which only mention these things stay quiet.
version: 1
rules:
  - { id: conflict-marker, focus: conflicts, severity: high, pattern: '^(<{7}|>{7}|\|{7}) \S' }

  - { id: debugger, focus: debug, severity: medium, files: &script [js, jsx, mjs, cjs, ts, tsx, mts, cts, vue, svelte],
      pattern: '^(([^/*"''`]|"([^"\\]|\\.)*"|''([^''\\]|\\.)*''|`[^`]*`)*[;{)])?\s*debugger\s*(;|}|$)' }
  - { id: debugger, focus: debug, severity: medium, files: [py],
      pattern: '^(([^#"'']|"([^"\\]|\\.)*"|''([^''\\]|\\.)*'')*;|\s*(if|elif|else|try|except|finally|for|while|with|def|async|case)\b[^#]*:)?\s*(breakpoint|i?pdb\.set_trace)\(\)\s*(;|#|$)' }
  - { id: debugger, focus: debug, severity: medium, files: [rb], pattern: '^[^#"'']*\b(binding\.(pry|irb)|byebug)\s*$' }
  - { id: debugger, focus: debug, severity: medium, files: [cs], pattern: '^[^/"]*\bDebugger\.(Break|Launch)\(\)' }
  - { id: debugger, focus: debug, severity: medium, files: [ex, exs], pattern: '^[^#"]*\bIEx\.pry\b' }
  - { id: debug-output, focus: debug, severity: medium, files: [rs], pattern: '^[^/"]*\bdbg!\(' }
  - { id: debug-output, focus: debug, severity: medium, files: [php], pattern: '^\s*(var_dump|dd)\(' }
  - { id: debug-output, focus: debug, severity: low, files: [go], pattern: '^\s*(spew\.Dump|println)\(', outside_tests: true }
  - { id: debug-output, focus: debug, severity: low, files: *script, pattern: '^\s*console\.(log|debug|trace|dir)\(',
      outside_tests: true }

  - { id: focused-test, focus: tests, severity: high, files: *script,
      pattern: '^\s*((describe|it|test|context|suite)(\.\w+)?\.only\b|f(it|describe)\(\s*["''`])' }
  - { id: focused-test, focus: tests, severity: high, files: [rb],
      pattern: '^\s*(f(it|describe|context) ["''A-Z]|(it|describe|context) .*, (:focus|focus: true)\b)' }
  - { id: focused-test, focus: tests, severity: high, files: [go], pattern: '^\s*(var _ = )?F(It|Describe|Context)\("' }

  - { id: skipped-test, focus: tests, severity: medium, files: *script,
      pattern: '^\s*((describe|it|test|context|suite)(\.\w+)?\.skip|x(it|test|describe))\(\s*["''`]' }
  - { id: skipped-test, focus: tests, severity: medium, files: [py], pattern: '^\s*@(pytest\.mark|unittest)\.skip\b' }
  - { id: skipped-test, focus: tests, severity: medium, files: [rs], pattern: '^\s*#\[ignore\]' }
  - { id: skipped-test, focus: tests, severity: medium, files: [rb], pattern: '^\s*x(it|describe|context) ["''A-Z]' }
  - { id: skipped-test, focus: tests, severity: medium, files: [java, kt], pattern: '^\s*@(Disabled|Ignore)\s*(\(|$)' }
  - { id: skipped-test, focus: tests, severity: medium, files: [cs], pattern: '^\s*\[(Ignore\b|(Fact|Theory)\(Skip\b)' }
  # Only at the top of a test: deeper in, a skip has a condition.
  - { id: skipped-test, focus: tests, severity: medium, files: [go], pattern: '^\tt\.Skip(f|Now)?\(' }

source_files: [c, cc, cpp, cs, ex, go, h, hpp, java, js, jsx, kt, mjs, php, py, rb, rs, scala, svelte, swift, ts, tsx, vue]
test_paths: '(?i:(^|/)(tests?|specs?|__tests__|e2e|testing|selftests)/|(^|[/._-])(tests?|spec)[._][^/]*$)|[a-z](Tests?|Spec)\.\w+$'
inline_tests: '#\[(\w+::)?test\b|#\[cfg\(test\)\]|^\s*assert(_eq|_ne)?!'

# A lock file counts if it lies beside its manifest or in a folder above it.
lock_files:
  Cargo.toml: [Cargo.lock]
  package.json: [package-lock.json, npm-shrinkwrap.json, yarn.lock, pnpm-lock.yaml, bun.lock, bun.lockb]
  pyproject.toml: [uv.lock, poetry.lock, pdm.lock]
  Pipfile: [Pipfile.lock]
  composer.json: [composer.lock]
  Gemfile: [Gemfile.lock]
  go.mod: [go.sum]
