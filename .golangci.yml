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
    # Each rule allows only what is below it in the table in docs/architecture.md.
    depguard:
      rules:
        app:
          files: ["${config-path}/cmd/internal/**", "!$test"]
          list-mode: lax
          deny: &upward
            - pkg: github.com/sub/sub/
              desc: imports point down the table in docs/architecture.md
          allow:
            - github.com/sub/sub/cmd/internal/report
            - github.com/sub/sub/fleet
            - github.com/sub/sub/provision
            - github.com/sub/sub/query
            - github.com/sub/sub/inventory
            - github.com/sub/sub/lockfile
            - github.com/sub/sub/remote
            - github.com/sub/sub/internal/
        integrations:
          files: ["${config-path}/integrations/**", "!$test"]
          list-mode: lax
          deny: *upward
          allow:
            - github.com/sub/sub/integrations/
            - github.com/sub/sub/fleet
            - github.com/sub/sub/provision
            - github.com/sub/sub/inventory
            - github.com/sub/sub/lockfile
            - github.com/sub/sub/remote
            - github.com/sub/sub/internal/
        fleet:
          files: ["${config-path}/fleet/*.go", "!$test"]
          list-mode: lax
          deny: *upward
          allow:
            - github.com/sub/sub/fleet/internal/
            - github.com/sub/sub/provision
            - github.com/sub/sub/query
            - github.com/sub/sub/inventory
            - github.com/sub/sub/lockfile
            - github.com/sub/sub/remote
            - github.com/sub/sub/internal/
        config:
          files: ["${config-path}/fleet/internal/config/*.go", "!$test"]
          list-mode: lax
          deny: *upward
          allow:
            - github.com/sub/sub/provision
            - github.com/sub/sub/query
            - github.com/sub/sub/inventory
            - github.com/sub/sub/lockfile
            - github.com/sub/sub/remote
            - github.com/sub/sub/internal/
        provision:
          files: ["${config-path}/provision/*.go", "${config-path}/provision/internal/**", "!$test"]
          list-mode: lax
          deny: *upward
          allow:
            - github.com/sub/sub/provision/internal/
            - github.com/sub/sub/query
            - github.com/sub/sub/inventory
            - github.com/sub/sub/lockfile
            - github.com/sub/sub/remote
            - github.com/sub/sub/internal/
        query:
          files: ["${config-path}/query/*.go", "!$test"]
          list-mode: lax
          deny: *upward
          allow:
            - github.com/sub/sub/inventory
            - github.com/sub/sub/lockfile
            - github.com/sub/sub/remote
            - github.com/sub/sub/internal/
        inventory:
          files: ["${config-path}/inventory/*.go", "!$test"]
          list-mode: lax
          deny: *upward
          allow:
            - github.com/sub/sub/lockfile
            - github.com/sub/sub/remote
            - github.com/sub/sub/internal/
        remote:
          files: ["${config-path}/remote/*.go", "${config-path}/remote/internal/**", "!$test"]
          list-mode: lax
          deny: *upward
          allow:
            - github.com/sub/sub/remote/internal/
            - github.com/sub/sub/internal/
        helpers:
          files: ["${config-path}/internal/**", "!$test"]
          list-mode: lax
          deny: *upward
          allow:
            - github.com/sub/sub/internal/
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
