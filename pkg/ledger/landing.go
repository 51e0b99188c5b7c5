package ledger

func landingRequests() []Request { return nil }
