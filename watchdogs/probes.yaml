seat: helm
every: 1m
when: failing-probe
repeat: 1h
message: A probe is failing. Confirm it, find the cause and act as your role says, then end your turn.
