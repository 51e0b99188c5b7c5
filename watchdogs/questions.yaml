seat: orchestrator
every: 5m
when: unreviewed-questions
message: These questions still wait for a seat. Pass or fail each with `gitrig question review`, then end your turn.
