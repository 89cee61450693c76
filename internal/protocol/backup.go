package protocol

// BackupRequest is the body of Backup. Without a Part it asks for a BackupPlan, and with one for those bytes.
type BackupRequest struct {
	Part *BackupPart `json:"part,omitempty"`
}

// BackupPlan lists the files that hold every write which was acknowledged before it was asked for.
type BackupPlan struct {
	Group    string       `json:"group"`  // tells the histories of groups of one name apart
	Source   uint64       `json:"source"` // the replica whose files they are; another's differ
	Files    []BackupFile `json:"files"`
	Boundary int64        `json:"boundary"` // where retention last cut the log
	End      int64        `json:"end"`
}

// BackupFile is a segment of the CommitLog or the first part of one, or with a Position of -1 the log's base.
type BackupFile struct {
	Position int64  `json:"position"`
	Size     int64  `json:"size"`
	Stamp    uint64 `json:"stamp,omitempty"` // of a file that never changes
}

// BackupPart names some bytes of a BackupFile.
type BackupPart struct {
	Source   uint64 `json:"source"`
	Position int64  `json:"position"`
	Offset   int64  `json:"offset"`
	Size     int    `json:"size"`
}
