#!/bin/sh
set -eu
PATH=$PATH:$(dirname "$0")/.. # A release has escrowmq there.

usage() {
	cat <<'HELP'
Usage: rolling-restart.sh -n ADDR BROKER_NAME -- COMMAND...

Restarts a group's brokers one at a time: the slaves first, and the master last, after a switchover.
COMMAND runs once for each broker, with BROKER_NAME, BROKER_ID and BROKER_ADDRESS (host:port) in its
environment, and must return once it has restarted that broker. Each step waits for the group to be
whole. The first failure ends the script, with an exit code other than 0.

  -n ADDR         NameServers, as 'host:port;host:port' (default $NAMESRV_ADDR, or 127.0.0.1:9876)
  --dry-run       check that the group is whole, say what would be done, and change nothing
  --timeout TIME  how long each wait may take (default 5m)

Example:
  rolling-restart.sh -n ns1:9876 broker-a -- sh -c 'ssh "${BROKER_ADDRESS%:*}" systemctl restart escrowmq-broker'

This runs "escrowmq cluster", from the PATH or else the folder above this script.
HELP
}

misuse() {
	echo "rolling-restart.sh: $1; --help says more" >&2
	exit 2
}

name_servers='' name='' timeout=5m dry_run=false
while [ $# -gt 0 ]; do
	case $1 in
	-h | --help) usage && exit 0 ;;
	--dry-run) dry_run=true ;;
	-n | --namesrv | --timeout)
		[ -n "${2-}" ] || misuse "$1 needs a value"
		if [ "$1" = --timeout ]; then timeout=$2; else name_servers=$2; fi
		shift
		;;
	--) shift && break ;;
	-*) misuse "unknown option $1" ;;
	*)
		[ -z "$name" ] || misuse "put -- before the command"
		name=$1
		;;
	esac
	shift
done
[ -n "$name" ] || misuse "a BROKER_NAME is needed"
[ $# -gt 0 ] || misuse "a command is needed, after --"

cluster() { escrowmq cluster "$@" --namesrv "$name_servers" --timeout "$timeout"; }

# with_role prints ID=ADDRESS for each broker that has the role in $status.
with_role() { printf '%s\n' "$status" | awk -v role="$1" 'NR > 1 && $4 == role { print $2 "=" $3 }'; }

count() { with_role "$1" | awk 'END { print NR }'; }

await_whole() {
	cluster wait "$name" --members "$members" >/dev/null
	status=$(cluster status "$name")
}

# A misspelt name or a broker that is down should fail now, and not after a wait.
status=$(cluster status "$name")
members=1
await_whole
slaves=$(count slave)
members=$((1 + slaves + $(count learner)))
case $slaves in
0) echo "Warning: no slave of $name can take over, so writes pause while its master restarts." >&2 ;;
1) echo "Warning: $name is a pair, so writes pause while either broker restarts." >&2 ;;
esac

for broker in $(with_role learner && with_role slave && with_role master); do
	id=${broker%%=*} address=${broker#*=}
	if [ "$slaves" -gt 0 ] && [ "$broker" = "$(with_role master)" ]; then
		cluster switchover "$name" --dry-run="$dry_run"
	fi
	if $dry_run; then
		echo "Would restart broker $id of $name, at $address."
		continue
	fi
	await_whole
	echo "Restarting broker $id of $name, at $address."
	BROKER_NAME=$name BROKER_ID=$id BROKER_ADDRESS=$address env -- "$@" || {
		code=$?
		echo "rolling-restart.sh: the command failed for broker $id with exit code $code, so no more are restarted" >&2
		exit "$code"
	}
	await_whole
done
$dry_run || echo "Restarted every broker of $name."
