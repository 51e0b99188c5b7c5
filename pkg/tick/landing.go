package tick

func (t *Tick) runLanding() {}
