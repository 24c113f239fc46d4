version: "2"

run:
  build-tags: [real]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/plenum-agents/plenum]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - forbidigo
    - gocritic
    - lll
    - misspell
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
  exclusions:
    presets: [std-error-handling]
    rules:
      # Neither a struct tag nor a URL in a comment can be wrapped.
      - linters: [lll]
        source: '\s`(json|yaml|toml):"[^`]*`$|^\s*// https?://\S+$'
      # Package files is the one way to keep a file. Tests, tools and examples keep none.
      - linters: [forbidigo]
        path: '_test\.go$|test/|^docs/|^internal/(dev|base/files|base/wrench|wire/agentrpc/gen)/'
      # These write logs, locks and dumps.
      - linters: [forbidigo]
        path: '^agent/(crash|dump|machinelock/.*)\.go$|/(logs/logs|recording/record|home/pending)\.go$'
      # These write files that a hook or the user has asked for, and that may be pipes.
      - linters: [forbidigo]
        path: '^(cmd/plenum-hook/main|internal/cli/bundle_export)\.go$'
      # This fills a partial file whose name a second run can find, and then calls files.Rename.
      - linters: [forbidigo]
        path: '^internal/client/download\.go$'
      # These write files that are made again after every boot.
      - linters: [forbidigo]
        path: '^(agent/introspect/find|internal/charm/deploy|workers/uniter/charm)\.go$'
  settings:
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: '^(os\.(Root\.)?(WriteFile|Create|OpenFile|Rename|Link|Symlink)|os\.File\.Sync|renameio\..*)$'
          msg: use package files, which knows what a power cut does
    gocritic:
      disable-all: true
      enabled-checks: [initClause] # no statement hides in the header of an if or a switch
    lll:
      line-length: 120
      tab-width: 4
    revive:
      rules:
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T,testing.TB"}]
        - name: error-naming
        - name: error-strings
        - name: exported
          arguments: [disableStutteringCheck]
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: var-naming
    # Imports point one way: engine <- flags <- agent <- workers <- manifolds <- cmd.
    depguard:
      rules:
        engine:
          files: ["${config-path}/engine/**", "!$test"]
          deny:
            - {pkg: github.com/plenum-agents/plenum/flags, desc: it is above engine}
        below-agent:
          files: ["${config-path}/engine/**", "${config-path}/flags/**", "!$test"]
          deny:
            - {pkg: github.com/plenum-agents/plenum/agent, desc: it is above engine and flags}
        below-workers:
          files: ["${config-path}/engine/**", "${config-path}/flags/**", "${config-path}/agent/**", "!$test"]
          deny:
            - {pkg: github.com/plenum-agents/plenum/workers, desc: it is above agent}
        below-manifolds:
          files: ["${config-path}/engine/**", "${config-path}/flags/**", "${config-path}/agent/**", "${config-path}/workers/**", "!$test"]
          deny:
            - {pkg: github.com/plenum-agents/plenum/manifolds, desc: it is above workers}
        below-cmd:
          files: ["${config-path}/engine/**", "${config-path}/flags/**", "${config-path}/agent/**", "${config-path}/workers/**", "${config-path}/manifolds/**", "!$test"]
          deny:
            - {pkg: github.com/plenum-agents/plenum/cmd, desc: it is above manifolds}
            - {pkg: github.com/plenum-agents/plenum/internal/provider, desc: use agent/provider}
            - {pkg: github.com/canonical/lxd, desc: only the LXD provider links LXD}
        no-controller:
          files: ["${config-path}/engine/**", "${config-path}/flags/**", "${config-path}/agent/**", "${config-path}/workers/**", "${config-path}/manifolds/**", "!${config-path}/manifolds/controller/**", "!$test"]
          deny:
            - {pkg: github.com/plenum-agents/plenum/internal/controller, desc: agents reach the controller through agent/api}
            - {pkg: go.etcd.io, desc: only the controller links etcd}
        no-command-line:
          files: ["${config-path}/internal/client/**"]
          deny:
            - {pkg: github.com/spf13, desc: commands and flags belong in internal/cli}
            - {pkg: golang.org/x/term, desc: talk to the user through client.Reporter}
            - {pkg: github.com/plenum-agents/plenum/internal/cli$, desc: it is above client}
            - {pkg: github.com/plenum-agents/plenum/internal/inspect/enginecmd, desc: it links cobra}

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
