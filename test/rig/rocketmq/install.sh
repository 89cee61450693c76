#!/bin/sh
# Downloads Apache RocketMQ's jars, about 120 MB, into build/rocketmq.
here=$(dirname "$0")
exec "$here/../jars.sh" "$here/pom.xml" rocketmq
