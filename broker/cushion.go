package broker

import (
	"path/filepath"

	"github.com/escrowmq/escrowmq/internal/vfs"
)

const (
	// cushionFile lies in the store's folder, and holds nothing.
	cushionFile = "cushion"
	// The cushion is a quarter of the reserve, but no more than this.
	maxCushionBytes = 32 << 20
)

// restoreCushion sets space aside for decisions and offsets, whenever there is some above the reserve.
// The reserve only keeps the broker itself from filling the volume.
func (n *node) restoreCushion() {
	free, total, err := n.Disk.Space(n.Config.StoreDir)
	reserve := reserveOf(&n.Config, total)
	if bytes := min(reserve/4+1, maxCushionBytes); err == nil && free >= reserve+bytes {
		if err := n.cushion.Restore(bytes); err != nil && !n.cushion.IsSpent() {
			n.Log.Warn("cannot set space aside: if something else fills the volume, this broker stops", "error", err)
		}
	}
}

// cushioned returns a broker's disk with a cushion.
func cushioned(options Options) *vfs.Cushion {
	return vfs.NewCushion(options.Disk, filepath.Join(options.Config.StoreDir, cushionFile))
}
