#!/bin/sh
# Downloads the jars that a pom names into build/NAME, unless they are there already.
# Run it before isolated.sh, inside which nothing can be downloaded.
set -eu

pom=${1:?usage: jars.sh POM NAME}
target=$(cd "$(dirname "$0")/../.." && pwd)/build/${2:?usage: jars.sh POM NAME}

# The copy of the pom is written last, so it marks a complete download of that very list.
if cmp -s "$pom" "$target/pom.xml"; then
	exit 0
fi
for tool in java mvn; do
	if ! command -v "$tool" >/dev/null; then
		echo "Installing $2 needs Java 17 and Maven, and $tool is not on the PATH." >&2
		exit 1
	fi
done

echo "Installing the jars of $pom into build/$2, through Maven and its cache." >&2
rm -rf "$target"
mvn --batch-mode --quiet --file "$pom" dependency:copy-dependencies -DoutputDirectory="$target" >&2
cp "$pom" "$target/pom.xml"
