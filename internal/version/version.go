// Package version says which build of EscrowMQ this is.
package version

// Number is set when a release is linked.
var Number = "dev"
