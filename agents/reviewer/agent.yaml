name: reviewer
version: "1.0"
description: Approves or rejects one submitted commit at a time

resources:
  guidance:
    - id: role
      path: guidance/role.md

profiles:
  default:
    uses:
      guidance: [role]
      skills: [write-tickets, ask-the-operator]
