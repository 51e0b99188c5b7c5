name: integrator
version: "1.0"
description: Resolves the conflicts of approved work

resources:
  guidance:
    - id: role
      path: guidance/role.md

profiles:
  default:
    uses:
      guidance: [role]
      skills: [ask-the-operator]
