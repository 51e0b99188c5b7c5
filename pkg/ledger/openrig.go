package ledger

func openRigRequests() []Request { return nil }
