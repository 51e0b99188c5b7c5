name: orchestrator
version: "1.0"
description: Turns goals into tickets, and repairs stuck work

resources:
  guidance:
    - id: role
      path: guidance/role.md

profiles:
  default:
    uses:
      guidance: [role]
      skills: [write-tickets, repair-stuck-work, ask-the-operator]
