name: helm
version: "1.0"
description: Looks after production

resources:
  guidance:
    - id: role
      path: guidance/role.md

profiles:
  default:
    uses:
      guidance: [role]
      skills: [write-tickets, ask-the-operator]
