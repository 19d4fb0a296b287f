version: "2"

linters:
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - forcetypeassert
    - gocritic
    - misspell
    - nilerr
    - nilnil
    - noctx
    - nolintlint
    - revive
    - testifylint
    - unconvert
    - unparam
    - usetesting
  settings:
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    gocritic:
      disabled-checks: [ifElseChain]
    nolintlint:
      require-explanation: true
      require-specific: true
    testifylint:
      disable: [require-error]
    # Imports point down this list only: see docs/architecture.md.
    depguard:
      rules:
        app:
          files: ["**/internal/app/*.go", "!$test"]
          deny:
            - pkg: github.com/sub/sub/cmd
        report:
          files: ["**/internal/report/*.go", "!$test"]
          list-mode: lax
          deny:
            - pkg: github.com/sub/sub/
              desc: imports point down the table in docs/architecture.md
          allow:
            - github.com/sub/sub/provision
            - github.com/sub/sub/query
            - github.com/sub/sub/inventory
            - github.com/sub/sub/lockfile
            - github.com/sub/sub/remote
        config:
          files: ["**/internal/config/*.go", "!$test"]
          deny:
            - pkg: github.com/sub/sub/cmd
            - pkg: github.com/sub/sub/internal/app
            - pkg: github.com/sub/sub/internal/report
        public:
          files: ["**/provision/*.go", "**/query/*.go", "**/inventory/*.go", "**/remote/*.go", "**/remote/internal/**/*.go", "!$test"]
          deny:
            - pkg: github.com/sub/sub/cmd
            - pkg: github.com/sub/sub/internal/app
            - pkg: github.com/sub/sub/internal/report
            - pkg: github.com/sub/sub/internal/config
            - pkg: github.com/sub/sub/provision
            - pkg: github.com/sub/sub/query
        remote:
          files: ["**/remote/*.go", "**/remote/internal/**/*.go", "!$test"]
          deny:
            - pkg: github.com/sub/sub/inventory
            - pkg: github.com/sub/sub/lockfile
        lockfile:
          files: ["**/lockfile/*.go", "!$test"]
          deny:
            - pkg: github.com/sub/sub/
            - pkg: os
              desc: lockfile does no I/O
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/sub/sub]
