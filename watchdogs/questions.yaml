seat: orchestrator
every: 10s
when: unreviewed-questions
repeat: 30m
message: Seats have questions for the operator. Pass or fail each with `gitrig question review`, then end your turn.
