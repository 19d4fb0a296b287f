version: "2"

linters:
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - forbidigo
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
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^(exec\.(Cmd|Command|CommandContext)|(os|syscall|unix)\.(StartProcess|ForkExec|Exec))$
          msg: use local.Command or local.Program, which keep sudo's password from the child
        - pattern: ^(os|syscall|unix)\.Environ$
          msg: use local.Environ, which leaves out sudo's password
    gocritic:
      disabled-checks: [ifElseChain]
    nolintlint:
      require-explanation: true
      require-specific: true
    testifylint:
      disable: [require-error]
    # Each rule allows only what is below it in the table in docs/internals/architecture.md.
    depguard:
      rules:
        app:
          files: ["${config-path}/cmd/internal/**", "!$test"]
          list-mode: lax
          deny: &upward
            - pkg: github.com/sub/sub/
              desc: imports point down the table in docs/internals/architecture.md
          allow:
            - github.com/sub/sub/cmd/internal/report
            - github.com/sub/sub/cmd/internal/statuspage
            - github.com/sub/sub/recipes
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
        fleet-sequence:
          files: ["${config-path}/fleet/internal/sequence/**", "!$test"]
          list-mode: lax
          deny: *upward
          allow:
            - github.com/sub/sub/fleet/internal/estate
            - github.com/sub/sub/fleet/internal/config
            - github.com/sub/sub/provision
            - github.com/sub/sub/inventory
            - github.com/sub/sub/lockfile
            - github.com/sub/sub/internal/
        fleet-estate:
          files: ["${config-path}/fleet/internal/estate/**", "${config-path}/fleet/internal/sample/**", "!$test"]
          list-mode: lax
          deny: *upward
          allow:
            - github.com/sub/sub/fleet/internal/estate
            - github.com/sub/sub/fleet/internal/choose
            - github.com/sub/sub/fleet/internal/config
            - github.com/sub/sub/provision
            - github.com/sub/sub/query
            - github.com/sub/sub/inventory
            - github.com/sub/sub/lockfile
            - github.com/sub/sub/remote
            - github.com/sub/sub/internal/
        fleet-stage:
          files: ["${config-path}/fleet/internal/stage/**", "!$test"]
          list-mode: lax
          deny: *upward
          allow:
            - github.com/sub/sub/fleet/internal/rehearsal
            - github.com/sub/sub/fleet/internal/standin
            - github.com/sub/sub/fleet/internal/compare
            - github.com/sub/sub/fleet/internal/estate
            - github.com/sub/sub/fleet/internal/choose
            - github.com/sub/sub/fleet/internal/secrets
            - github.com/sub/sub/inventory
            - github.com/sub/sub/remote
            - github.com/sub/sub/internal/
        fleet-rehearsal:
          files: ["${config-path}/fleet/internal/rehearsal/**", "!$test"]
          list-mode: lax
          deny: *upward
          allow:
            - github.com/sub/sub/fleet/internal/estate
            - github.com/sub/sub/fleet/internal/standin
            - github.com/sub/sub/fleet/internal/config
            - github.com/sub/sub/inventory
            - github.com/sub/sub/remote
            - github.com/sub/sub/internal/
        fleet-standin:
          files: ["${config-path}/fleet/internal/standin/**", "${config-path}/fleet/internal/fence/**", "!$test"]
          list-mode: lax
          deny: *upward
          allow:
            - github.com/sub/sub/fleet/internal/fence
            - github.com/sub/sub/remote
            - github.com/sub/sub/internal/
        fleet-compare:
          files: ["${config-path}/fleet/internal/compare/**", "${config-path}/fleet/internal/preview/**", "!$test"]
          list-mode: lax
          deny: *upward
          allow:
            - github.com/sub/sub/fleet/internal/config
            - github.com/sub/sub/fleet/internal/download
            - github.com/sub/sub/provision
            - github.com/sub/sub/lockfile
            - github.com/sub/sub/remote
            - github.com/sub/sub/internal/
        fleet-compile:
          files: ["${config-path}/fleet/internal/compile/**", "!$test"]
          list-mode: lax
          deny: *upward
          allow:
            - github.com/sub/sub/fleet/internal/git
            - github.com/sub/sub/fleet/internal/config
            - github.com/sub/sub/provision
            - github.com/sub/sub/lockfile
            - github.com/sub/sub/internal/
        fleet-git:
          files: ["${config-path}/fleet/internal/git/**", "!$test"]
          list-mode: lax
          deny: *upward
          allow:
            - github.com/sub/sub/fleet/internal/config
            - github.com/sub/sub/provision
            - github.com/sub/sub/query
            - github.com/sub/sub/inventory
            - github.com/sub/sub/lockfile
            - github.com/sub/sub/remote
            - github.com/sub/sub/internal/
        fleet-joint:
          files: ["${config-path}/fleet/internal/joint/**", "!$test"]
          list-mode: lax
          deny: *upward
          allow:
            - github.com/sub/sub/fleet/internal/choose
            - github.com/sub/sub/fleet/internal/config
            - github.com/sub/sub/provision
            - github.com/sub/sub/inventory
            - github.com/sub/sub/lockfile
            - github.com/sub/sub/remote
        fleet-vouch:
          files: ["${config-path}/fleet/internal/vouch/**", "!$test"]
          list-mode: lax
          deny: *upward
          allow:
            - github.com/sub/sub/fleet/internal/choose
            - github.com/sub/sub/fleet/internal/secrets
            - github.com/sub/sub/fleet/internal/config
            - github.com/sub/sub/query
            - github.com/sub/sub/inventory
            - github.com/sub/sub/remote
            - github.com/sub/sub/internal/
        fleet-hosts:
          files: ["${config-path}/fleet/internal/given/**", "${config-path}/fleet/internal/logins/**", "${config-path}/fleet/internal/script/**", "!$test"]
          list-mode: lax
          deny: *upward
          allow:
            - github.com/sub/sub/fleet/internal/choose
            - github.com/sub/sub/fleet/internal/config
            - github.com/sub/sub/fleet/internal/spool
            - github.com/sub/sub/inventory
            - github.com/sub/sub/remote
            - github.com/sub/sub/internal/
        fleet-choose:
          files: ["${config-path}/fleet/internal/choose/**", "!$test"]
          list-mode: lax
          deny: *upward
          allow:
            - github.com/sub/sub/fleet/internal/secrets
            - github.com/sub/sub/fleet/internal/hints
            - github.com/sub/sub/provision
            - github.com/sub/sub/query
            - github.com/sub/sub/inventory
            - github.com/sub/sub/lockfile
            - github.com/sub/sub/remote
            - github.com/sub/sub/internal/
        fleet-hints:
          files: ["${config-path}/fleet/internal/hints/**", "!$test"]
          list-mode: lax
          deny: *upward
          allow:
            - github.com/sub/sub/fleet/internal/advice
            - github.com/sub/sub/query
            - github.com/sub/sub/inventory
            - github.com/sub/sub/lockfile
            - github.com/sub/sub/remote
            - github.com/sub/sub/internal/
        fleet-advice:
          files: ["${config-path}/fleet/internal/advice/**", "!$test"]
          list-mode: lax
          deny: *upward
          allow:
            - github.com/sub/sub/fleet/internal/download
            - github.com/sub/sub/provision
            - github.com/sub/sub/query
            - github.com/sub/sub/inventory
            - github.com/sub/sub/lockfile
            - github.com/sub/sub/remote
            - github.com/sub/sub/internal/
        fleet-parts:
          files: ["${config-path}/fleet/internal/config/**", "${config-path}/fleet/internal/secrets/**", "${config-path}/fleet/internal/download/**", "${config-path}/fleet/internal/spool/**", "!$test"]
          list-mode: lax
          deny: *upward
          allow:
            - github.com/sub/sub/fleet/internal/document
            - github.com/sub/sub/provision
            - github.com/sub/sub/query
            - github.com/sub/sub/inventory
            - github.com/sub/sub/lockfile
            - github.com/sub/sub/remote
            - github.com/sub/sub/internal/
        fleet-document:
          files: ["${config-path}/fleet/internal/document/**", "!$test"]
          list-mode: lax
          deny: *upward
          allow:
            - github.com/sub/sub/internal/
        provision:
          files: ["${config-path}/provision/*.go", "${config-path}/provision/internal/hosttest/**", "!$test"]
          list-mode: lax
          deny: *upward
          allow:
            - github.com/sub/sub/provision/internal/
            - github.com/sub/sub/query
            - github.com/sub/sub/inventory
            - github.com/sub/sub/lockfile
            - github.com/sub/sub/remote
            - github.com/sub/sub/internal/
        provision-rollout:
          files: ["${config-path}/provision/internal/rollout/**", "!$test"]
          list-mode: lax
          deny: *upward
          allow:
            - github.com/sub/sub/provision/internal/cluster
            - github.com/sub/sub/provision/internal/host
            - github.com/sub/sub/provision/internal/program
            - github.com/sub/sub/provision/internal/operator
            - github.com/sub/sub/provision/internal/outcome
            - github.com/sub/sub/query
            - github.com/sub/sub/inventory
            - github.com/sub/sub/lockfile
            - github.com/sub/sub/remote
            - github.com/sub/sub/internal/
        provision-cluster:
          files: ["${config-path}/provision/internal/cluster/**", "!$test"]
          list-mode: lax
          deny: *upward
          allow:
            - github.com/sub/sub/provision/internal/host
            - github.com/sub/sub/provision/internal/program
            - github.com/sub/sub/provision/internal/operator
            - github.com/sub/sub/provision/internal/outcome
            - github.com/sub/sub/provision/internal/runner
            - github.com/sub/sub/provision/internal/notes
            - github.com/sub/sub/query
            - github.com/sub/sub/inventory
            - github.com/sub/sub/lockfile
            - github.com/sub/sub/remote
            - github.com/sub/sub/internal/
        provision-host:
          files: ["${config-path}/provision/internal/host/**", "!$test"]
          list-mode: lax
          deny: *upward
          allow:
            - github.com/sub/sub/provision/internal/changes
            - github.com/sub/sub/provision/internal/program
            - github.com/sub/sub/provision/internal/operator
            - github.com/sub/sub/provision/internal/outcome
            - github.com/sub/sub/provision/internal/runner
            - github.com/sub/sub/provision/internal/notes
            - github.com/sub/sub/query
            - github.com/sub/sub/inventory
            - github.com/sub/sub/lockfile
            - github.com/sub/sub/remote
            - github.com/sub/sub/internal/
        provision-changes:
          files: ["${config-path}/provision/internal/changes/**", "!$test"]
          list-mode: lax
          deny: *upward
          allow:
            - github.com/sub/sub/provision/internal/program
            - github.com/sub/sub/provision/internal/outcome
            - github.com/sub/sub/provision/internal/runner
            - github.com/sub/sub/query
            - github.com/sub/sub/inventory
            - github.com/sub/sub/lockfile
            - github.com/sub/sub/remote
            - github.com/sub/sub/internal/
        provision-program:
          files: ["${config-path}/provision/internal/program/**", "!$test"]
          list-mode: lax
          deny: *upward
          allow:
            - github.com/sub/sub/provision/internal/render
            - github.com/sub/sub/provision/param
            - github.com/sub/sub/provision/internal/runner
            - github.com/sub/sub/query
            - github.com/sub/sub/inventory
            - github.com/sub/sub/lockfile
            - github.com/sub/sub/remote
            - github.com/sub/sub/internal/
        provision-base:
          files: ["${config-path}/provision/internal/operator/**", "${config-path}/provision/internal/outcome/**", "${config-path}/provision/internal/runner/**", "${config-path}/provision/internal/notes/**", "${config-path}/provision/internal/render/**", "${config-path}/provision/param/**", "!$test"]
          list-mode: lax
          deny: *upward
          allow:
            - github.com/sub/sub/provision/internal/outcome
            - github.com/sub/sub/provision/internal/runner
            - github.com/sub/sub/provision/internal/notes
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
        # No client may import another, or package remote.
        remote-clients:
          files: ["${config-path}/remote/internal/builtin/**", "${config-path}/remote/internal/openssh/**", "${config-path}/remote/internal/container/**", "!$test"]
          list-mode: lax
          deny: *upward
          allow:
            - github.com/sub/sub/remote/internal/child
            - github.com/sub/sub/remote/internal/deadline
            - github.com/sub/sub/remote/internal/destination
            - github.com/sub/sub/remote/internal/endpoint
            - github.com/sub/sub/remote/internal/hosterr
            - github.com/sub/sub/remote/internal/hostkeys
            - github.com/sub/sub/remote/internal/prompt
            - github.com/sub/sub/remote/internal/route
            - github.com/sub/sub/remote/internal/shellword
            - github.com/sub/sub/remote/internal/sshconfig
            - github.com/sub/sub/remote/internal/sshhop
            - github.com/sub/sub/remote/internal/transport
            - github.com/sub/sub/internal/
        # What both SSH clients use to log in.
        remote-ssh-logins:
          files: ["${config-path}/remote/internal/askpass/**", "${config-path}/remote/internal/route/**", "!$test"]
          list-mode: lax
          deny: *upward
          allow:
            - github.com/sub/sub/remote/internal/deadline
            - github.com/sub/sub/remote/internal/destination
            - github.com/sub/sub/remote/internal/hosterr
            - github.com/sub/sub/remote/internal/prompt
            - github.com/sub/sub/remote/internal/sshconfig
            - github.com/sub/sub/remote/internal/sshhop
            - github.com/sub/sub/remote/internal/transport
            - github.com/sub/sub/internal/
        # What follows from one host's settings.
        remote-ssh-hosts:
          files: ["${config-path}/remote/internal/endpoint/**", "${config-path}/remote/internal/hostkeys/**", "${config-path}/remote/internal/sshhop/**", "!$test"]
          list-mode: lax
          deny: *upward
          allow:
            - github.com/sub/sub/remote/internal/deadline
            - github.com/sub/sub/remote/internal/destination
            - github.com/sub/sub/remote/internal/hosterr
            - github.com/sub/sub/remote/internal/sshconfig
            - github.com/sub/sub/internal/
        # transport serves every client, and so may not import sshconfig.
        remote-transport:
          files: ["${config-path}/remote/internal/sshconfig/**", "${config-path}/remote/internal/transport/**", "!$test"]
          list-mode: lax
          deny: *upward
          allow:
            - github.com/sub/sub/remote/internal/deadline
            - github.com/sub/sub/remote/internal/destination
            - github.com/sub/sub/remote/internal/hosterr
            - github.com/sub/sub/internal/
        # These import nothing of remote.
        remote-leaves:
          files: ["${config-path}/remote/internal/child/**", "${config-path}/remote/internal/deadline/**", "${config-path}/remote/internal/destination/**", "${config-path}/remote/internal/hosterr/**", "${config-path}/remote/internal/prompt/**", "${config-path}/remote/internal/shellword/**", "!$test"]
          list-mode: lax
          deny: *upward
          allow:
            - github.com/sub/sub/internal/
        helpers:
          files: ["${config-path}/internal/**", "${config-path}/recipes/**", "!${config-path}/internal/planwords/**", "!${config-path}/internal/option/**", "!$test"]
          list-mode: lax
          deny: *upward
          allow:
            - github.com/sub/sub/internal/
        wording:
          files: ["${config-path}/internal/planwords/**", "${config-path}/internal/option/**", "!$test"]
          list-mode: lax
          deny: *upward
          allow:
            - github.com/sub/sub/provision
            - github.com/sub/sub/lockfile
            - github.com/sub/sub/remote
            - github.com/sub/sub/internal/
        lockfile:
          files: ["**/lockfile/*.go", "!$test"]
          deny:
            - pkg: github.com/sub/sub/
            - pkg: os
              desc: lockfile does no I/O
  exclusions:
    presets: [std-error-handling]
    rules:
      - linters: [forbidigo]
        path: _test\.go$|^test/|^integrations/kubernetes/test/|^internal/(lab|benchlab)/
      - linters: [forbidigo]
        path: ^internal/local/
        text: "`exec.Cmd`"

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/sub/sub]
