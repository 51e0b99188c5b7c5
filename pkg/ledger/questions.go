package ledger

func questionRequests() []Request { return nil }
