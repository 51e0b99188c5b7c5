package tick

func (p *pass) routeQuestions() error { return nil }
