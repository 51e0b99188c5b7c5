seat: orchestrator
every: 5m
when: stuck-work
message: Some work is stuck. Use the repair-stuck-work skill on each ticket below, then end your turn.
