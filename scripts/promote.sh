#!/bin/sh
set -eu
PATH=$PATH:$(dirname "$0")/.. # A release has escrowmq there.

for argument; do
	case $argument in -h | --help)
		cat <<'HELP'
Usage: promote.sh -n ADDR BROKER_NAME BROKER_ID [--yes]

Makes a broker the master by force, in a group that cannot elect one. It says what can be lost, and asks.
The exit code is 0 only once the new master serves and the routes name it.

  -n ADDR         NameServers, as 'host:port;host:port' (default $NAMESRV_ADDR, or 127.0.0.1:9876)
  --yes           do not ask
  --dry-run       say what can be lost, and change nothing
  --timeout TIME  give up after this long (default 30s)
  --json          print JSON

This runs "escrowmq cluster promote", from the PATH or else the folder above this script.
HELP
		exit 0
		;;
	esac
done
exec escrowmq cluster promote "$@"
