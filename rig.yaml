# An OpenRig spec. `gitrig seats apply` keeps the members, their runtimes and their models in step with seats.json.
# The rest is yours: the agent that each member is, start-up files, variables and edges.
version: "0.2"
name: gitrig
culture_file: CULTURE.md

pods:
  - id: plan
    label: Planners
    members:
      - id: orchestrator
        agent_ref: local:agents/orchestrator
        profile: default
        runtime: claude-code
        cwd: .
      - id: helm
        agent_ref: local:agents/helm
        profile: default
        runtime: codex
        cwd: .

  - id: build
    label: Builders
    members:
      - id: claude
        agent_ref: local:agents/builder
        profile: default
        runtime: claude-code
        cwd: .
      - id: codex
        agent_ref: local:agents/builder
        profile: default
        runtime: codex
        cwd: .

  - id: review
    label: Reviewers
    members:
      - id: claude
        agent_ref: local:agents/reviewer
        profile: default
        runtime: claude-code
        cwd: .
      - id: codex
        agent_ref: local:agents/reviewer
        profile: default
        runtime: codex
        cwd: .

  - id: integrate
    label: Integrators
    members:
      - id: claude
        agent_ref: local:agents/integrator
        profile: default
        runtime: claude-code
        cwd: .
      - id: codex
        agent_ref: local:agents/integrator
        profile: default
        runtime: codex
        cwd: .
