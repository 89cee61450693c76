#!/usr/bin/env bash
set -eu
PATH=$PATH:$(dirname "$0")/.. # A release has escrowmq there.

usage() {
	cat <<'HELP'
Usage: local-cluster.sh [--dir FOLDER] [--port PORT]

Runs two NameServers and a group of three brokers, broker-a, on 127.0.0.1 until it is interrupted.
Kill a broker to watch a failover: the rest go on.

  --dir FOLDER  where stores, settings and logs are kept (default: a temporary folder, removed at the end)
  --port PORT   the first of the eight ports that it takes (default 9876): two for the NameServers,
                then a client port and a replication port for each broker
  --dry-run     say what would be started, and start nothing

This runs "escrowmq", from the PATH or else the folder above this script.
HELP
}

fail() {
	echo "local-cluster.sh: $2" >&2
	exit "$1"
}

dir='' port=9876 dry_run=false temporary=''
while [ $# -gt 0 ]; do
	case $1 in
	-h | --help) usage && exit 0 ;;
	--dry-run) dry_run=true ;;
	--dir | --port)
		[ -n "${2-}" ] || fail 2 "$1 needs a value"
		if [ "$1" = --dir ]; then dir=$2; else port=$2; fi
		shift
		;;
	*) fail 2 "unknown argument $1; --help says more" ;;
	esac
	shift
done
if ! [[ $port =~ ^[1-9][0-9]{0,4}$ ]] || ((port > 65528)); then
	fail 2 "--port must be from 1 to 65528"
fi
command -v escrowmq >/dev/null || fail 127 "escrowmq is not on the PATH"

name_servers="127.0.0.1:$port;127.0.0.1:$((port + 1))"
broker_port() { echo $((port + 2 + 2 * $1)); }
if $dry_run; then
	echo "Would start NameServers at $name_servers, and broker-a on the ports" \
		"$(broker_port 0), $(broker_port 1) and $(broker_port 2), in ${dir:-a temporary folder}."
	exit 0
fi

# The shell's own list of jobs never holds the id of a process that has ended, which another may have by now.
# shellcheck disable=SC2317,SC2329 # The trap calls it.
clean_up() {
	trap '' HUP INT TERM
	for pid in $(jobs -pr && jobs -ps); do
		{ kill "$pid" && kill -CONT "$pid"; } 2>/dev/null || true
	done
	wait
	[ -z "$temporary" ] || rm -rf "$temporary"
}
trap clean_up EXIT
trap 'exit 0' HUP INT TERM

if [ -z "$dir" ]; then
	temporary=$(mktemp -d)
	dir=$temporary
fi
mkdir -p "$dir"
dir=$(cd "$dir" && pwd)

# start runs escrowmq with the arguments after the first, which names its log, and waits until it is ready.
start() {
	local log=$dir/$1.log
	: >"$log"
	escrowmq "${@:2}" >>"$log" 2>&1 &
	until grep -q msg=ready "$log"; do
		kill -0 $! 2>/dev/null || fail 1 "$1 did not start: $(tail -n 5 "$log")"
		sleep 0.05
	done
	echo "Started $1 as process $!: escrowmq$(printf ' %q' "${@:2}")"
}

for i in 0 1; do
	start "nameserver-$i" nameserver --listen "127.0.0.1:$((port + i))"
done
for id in 0 1 2; do
	cat >"$dir/broker-$id.conf" <<-CONF
		brokerName=broker-a
		brokerId=$id
		bindAddress=127.0.0.1
		brokerIP1=127.0.0.1
		listenPort=$(broker_port "$id")
		storePathRootDir=$dir/broker-$id
	CONF
	start "broker-$id" broker -c "$dir/broker-$id.conf" -n "$name_servers"
done
escrowmq cluster wait broker-a --members 3 --timeout 1m -n "$name_servers"
echo "Ready. Logs are in $dir. Ctrl-C stops everything. For clients and scripts:"
echo "  export NAMESRV_ADDR='$name_servers'"
wait
fail 1 "every server has ended"
