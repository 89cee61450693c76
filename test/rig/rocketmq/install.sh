#!/bin/sh
# Downloads Apache RocketMQ's jars into build/rocketmq, unless they are there already.
# Run it before isolated.sh, inside which nothing can be downloaded.
set -eu

here=$(cd "$(dirname "$0")" && pwd)
target=$(cd "$here/../../.." && pwd)/build/rocketmq

# The copy of the pom is written last, so it marks a complete download of that very list.
if cmp -s "$here/pom.xml" "$target/pom.xml"; then
	exit 0
fi
for tool in java mvn; do
	if ! command -v "$tool" >/dev/null; then
		echo "Running Apache RocketMQ needs Java 17 and Maven, and $tool is not on the PATH." >&2
		exit 1
	fi
done

version=$(sed -n 's|.*<rocketmq.version>\(.*\)</rocketmq.version>.*|\1|p' "$here/pom.xml")
echo "Installing Apache RocketMQ $version (about 120 MB) into build/rocketmq, through Maven and its cache." >&2
rm -rf "$target"
mvn --batch-mode --quiet --file "$here/pom.xml" dependency:copy-dependencies -DoutputDirectory="$target" >&2
cp "$here/pom.xml" "$target/pom.xml"
