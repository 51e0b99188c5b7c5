version: "2"
run:
  build-tags: [real]
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, gocritic, misspell, modernize, nilerr, revive, unconvert, usestdlibvars]
  settings:
    depguard:
      # Imports point down the layers: faces, work, rules, outside.
      rules:
        work:
          files: ["!$test", "**/pkg/**", "!**/pkg/cli/**", "!**/pkg/inbox/**", "!**/pkg/web/**"]
          deny:
            - {pkg: gitrig/pkg/cli, desc: only a face may import a face}
            - {pkg: gitrig/pkg/inbox, desc: only a face may import a face}
            - {pkg: gitrig/pkg/web, desc: only a face may import a face}
        rules:
          files: ["**/pkg/{rig,ticket,mail,journal,notice,question,desk,foreman,environment,openrig}/**"]
          list-mode: strict
          allow: [$gostd, github.com, golang.org, go.yaml.in, sigs.k8s.io, pgregory.net, gitrig$,
            gitrig/pkg/rig, gitrig/pkg/ticket, gitrig/pkg/mail, gitrig/pkg/journal, gitrig/pkg/notice, gitrig/pkg/question,
            gitrig/pkg/desk, gitrig/pkg/foreman, gitrig/pkg/environment, gitrig/pkg/openrig,
            gitrig/pkg/git, gitrig/pkg/provider$, gitrig/pkg/fault, gitrig/pkg/text, gitrig/pkg/files, gitrig/pkg/home]
        outside:
          files: ["!$test", "**/pkg/{store,git,host,provider,sandbox,forge,proc,door,fault,text,files,home,clock}/**"]
          list-mode: strict
          allow: [$gostd, github.com, golang.org, code.gitea.io, mvdan.cc,
            gitrig/pkg/store, gitrig/pkg/git, gitrig/pkg/host, gitrig/pkg/provider, gitrig/pkg/sandbox, gitrig/pkg/forge,
            gitrig/pkg/proc, gitrig/pkg/door, gitrig/pkg/fault, gitrig/pkg/text, gitrig/pkg/files, gitrig/pkg/home, gitrig/pkg/clock]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
