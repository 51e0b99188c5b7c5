package tick

func (t *Tick) runMetrics() {}
