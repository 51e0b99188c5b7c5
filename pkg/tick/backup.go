package tick

func (t *Tick) runBackup() {}
