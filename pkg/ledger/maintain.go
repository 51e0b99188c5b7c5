package ledger

func maintainRequests() []Request { return nil }
