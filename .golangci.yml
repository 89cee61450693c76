version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - gocritic
    - intrange
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usetesting
    - wastedassign
  exclusions:
    paths:
      - kitex_gen
    rules:
      # Files that were written to are closed with a check, never by a bare defer.
      - linters: [errcheck]
        source: '^\s*defer \w+\.Close\(\)$'
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/escrowmq/escrowmq
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
