version: "2"
run:
  timeout: 30m
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, misspell, nilerr, revive, unconvert, unparam]
  settings:
    misspell:
      ignore-rules: [noteable] # GitLab's own word.
    # Imports run one way: cmd and server, then internal/check, then the stages, then internal/object.
    depguard:
      rules:
        front-ends-are-not-imported:
          files: ["$all", "!**/cmd/**", "!**/server/**", "!**/internal/check/*_test.go"]
          deny:
            - {pkg: github.com/driftlens/driftlens/server, desc: only the commands start the service}
            - {pkg: github.com/driftlens/driftlens/internal/check, desc: only front ends call the pipeline}
        front-ends-call-only-the-pipeline:
          files: ["**/server/**", "**/web/**"]
          deny:
            - {pkg: github.com/driftlens/driftlens/render, desc: go through internal/check}
            - {pkg: github.com/driftlens/driftlens/diff, desc: go through internal/check}
        stages-do-not-look-ahead:
          files: ["**/render/**", "**/diff/**"]
          deny:
            - {pkg: github.com/driftlens/driftlens/rules, desc: rules come after rendering and comparing}
            - {pkg: github.com/driftlens/driftlens/report, desc: the report comes last}
        no-io:
          files: ["**/diff/**", "**/rules/**", "!$test"]
          deny:
            - {pkg: os, desc: diff and rules do no I/O}
            - {pkg: net/http, desc: diff and rules do no I/O}
            - {pkg: github.com/driftlens/driftlens/internal/source, desc: diff and rules do no I/O}
            - {pkg: github.com/driftlens/driftlens/internal/worker, desc: diff and rules do no I/O}
            - {pkg: github.com/driftlens/driftlens/internal/live/, desc: rules read the index of live state and not its readers}
        foundations:
          files: ["**/internal/object/**", "**/internal/yamlpos/**", "**/internal/app/**", "**/internal/source/**", "**/internal/worker/**", "**/report/**",
                  "**/internal/store/**", "**/internal/forge/**", "**/internal/detail/**", "**/internal/standin/**", "**/internal/sheet/**"]
          deny:
            - {pkg: github.com/driftlens/driftlens/render, desc: foundations know no stage}
            - {pkg: github.com/driftlens/driftlens/diff, desc: foundations know no stage}
            - {pkg: github.com/driftlens/driftlens/rules, desc: foundations know no stage}
            - {pkg: github.com/driftlens/driftlens/internal/live, desc: foundations know no stage}
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/driftlens/driftlens]
