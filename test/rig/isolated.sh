#!/bin/sh
# Runs a command in a network namespace of its own that has loopback and nothing else.
# Apache RocketMQ must run in one, since it listens on every interface whatever it is told.
# Nothing can be downloaded in there: run rocketmq/install.sh and "go mod download" first.
set -eu

if [ $# -eq 0 ]; then
	echo "usage: $0 COMMAND [ARGUMENT...]" >&2
	exit 2
fi
exec unshare --map-root-user --net sh -c 'ip link set lo up && exec "$@"' sh "$@"
