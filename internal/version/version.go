// Package version says which build of EscrowMQ this is.
package version

import "runtime/debug"

// Number is set when a release is linked.
var Number = "dev"

// RocketMQ is the release of Apache RocketMQ that EscrowMQ is compatible with. remoting.Version is its ordinal.
const RocketMQ = "5.5.1"

// Commit returns the commit that this was built from, if the build recorded one, and whether files differed from it.
func Commit() (hash string, modified bool) {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			switch setting.Key {
			case "vcs.revision":
				hash = setting.Value
			case "vcs.modified":
				modified = setting.Value == "true"
			}
		}
	}
	return hash, modified
}
