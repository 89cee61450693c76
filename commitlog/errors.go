package commitlog

import "fmt"

// CorruptionError reports damage to data that had been synced.
type CorruptionError struct {
	File     string
	Offset   int64 // in File
	Position int64 // in the log
	Reason   string
}

func (e *CorruptionError) Error() string {
	return "the CommitLog is damaged at " + e.Detail() +
		". With the broker stopped, 'escrowmq store verify' says whether to rejoin, restore or repair"
}

// Detail says where the damage is, and what.
func (e *CorruptionError) Detail() string {
	return fmt.Sprintf("position %d (byte %d of %s): %s", e.Position, e.Offset, e.File, e.Reason)
}

func checkVersion(path string, version uint32) error {
	if version != FormatVersion {
		return fmt.Errorf("%s is in format version %d, and this escrowmq reads version %d", path, version, FormatVersion)
	}
	return nil
}
