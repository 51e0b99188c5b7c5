package rig

// BackupSettings holds the top-level keys of gitrig.yaml that belong to backup.
type BackupSettings struct{}

func (*BackupSettings) check(Place) {}
