#!/bin/sh
# Puts a class path for each pom here into build/java, unless it is up to date: the pom's jars, and
# the classes of the sources in driver and beside the pom.
# Run it before ../rig/isolated.sh, inside which nothing can be downloaded.
set -eu

cd "$(dirname "$0")"
build=$(cd ../.. && pwd)/build/java

need() {
	if ! command -v "$1" >/dev/null; then
		echo "Running the Java clients needs a JDK 17 and Maven, and $1 is not on the PATH." >&2
		exit 1
	fi
}

# Each step writes its mark last, so a mark stands for a complete result of those very inputs.
for pom in */pom.xml; do
	name=$(dirname "$pom")
	jars=$build/$name/jars
	classes=$build/$name/classes

	if ! cmp -s "$pom" "$jars/pom.xml"; then
		need mvn
		echo "Installing the jars of test/java/$pom into build/java, through Maven and its cache." >&2
		rm -rf "$jars" "$classes"
		mvn --batch-mode --quiet --file "$pom" dependency:copy-dependencies -DoutputDirectory="$jars" >&2
		cp "$pom" "$jars/pom.xml"
	fi

	sources=$(find driver "$name" -name '*.java' | sort)
	sums=$(echo "$sources" | xargs cksum)
	if [ "$sums" != "$(cat "$classes/sums" 2>/dev/null)" ]; then
		need javac
		rm -rf "$classes"
		echo "$sources" | xargs javac --release 17 -encoding UTF-8 -proc:none -Xlint:all -Werror -cp "$jars/*" -d "$classes"
		echo "$sums" >"$classes/sums"
	fi
done
