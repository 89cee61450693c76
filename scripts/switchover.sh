#!/bin/sh
set -eu
PATH=$PATH:$(dirname "$0")/.. # A release has escrowmq there.

for argument; do
	case $argument in -h | --help)
		cat <<'HELP'
Usage: switchover.sh -n ADDR BROKER_NAME [BROKER_ID]

A planned change of master, to the slave named or else to the one that is furthest along.
It checks first. The exit code is 0 only once the new master serves and the routes name it.

  -n ADDR         NameServers, as 'host:port;host:port' (default $NAMESRV_ADDR, or 127.0.0.1:9876)
  --dry-run       make the checks, and change nothing
  --timeout TIME  give up after this long (default 30s)
  --json          print JSON

This runs "escrowmq cluster switchover", from the PATH or else the folder above this script.
HELP
		exit 0
		;;
	esac
done
exec escrowmq cluster switchover "$@"
