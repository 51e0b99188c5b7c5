name: builder
version: "1.0"
description: Builds one ticket at a time

resources:
  guidance:
    - id: role
      path: guidance/role.md

profiles:
  default:
    uses:
      guidance: [role]
      skills: [ask-the-operator]
