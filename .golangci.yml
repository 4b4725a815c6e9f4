version: "2"
linters:
  default: standard
  enable:
    - copyloopvar
    - errorlint
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    misspell:
      ignore-rules: [initialised]
  exclusions:
    presets: [std-error-handling]
    rules:
      # The test services are written as hurried teams write, and some of their bugs are dropped errors.
      - path: internal/lab/testdata/services/
        linters: [errcheck]
      - path: internal/lab/testdata/services/
        text: exitAfterDefer
formatters:
  enable: [gofmt]
