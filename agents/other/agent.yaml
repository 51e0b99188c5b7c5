name: other
version: "1.0"
description: Does what its mail asks, and takes no tickets from the queue

resources:
  guidance:
    - id: role
      path: guidance/role.md

profiles:
  default:
    uses:
      guidance: [role]
      skills: [write-tickets, ask-the-operator]
