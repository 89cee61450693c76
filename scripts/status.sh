#!/bin/sh
set -eu
PATH=$PATH:$(dirname "$0")/.. # A release has escrowmq there.

for argument; do
	case $argument in -h | --help)
		cat <<'HELP'
Usage: status.sh -n ADDR [BROKER_NAME]

Shows the master and the slaves of each broker group, or of one.
The exit code is 1 if a group has no master, or a member is down or cut off.

  -n ADDR         NameServers, as 'host:port;host:port' (default $NAMESRV_ADDR, or 127.0.0.1:9876)
  --cluster NAME  the brokers' brokerClusterName (default DefaultCluster)
  --timeout TIME  give up after this long (default 30s)
  --json          print JSON

This runs "escrowmq cluster status", from the PATH or else the folder above this script.
HELP
		exit 0
		;;
	esac
done
exec escrowmq cluster status "$@"
