#!/bin/sh
# Installs whichever of the named programs are missing, from Debian's or Ubuntu's packages.
set -eu

packages=
for program; do
	if ! command -v "$program" >/dev/null; then
		case $program in
		java | javac) packages="$packages default-jdk-headless" ;;
		mvn) packages="$packages maven" ;;
		npx) packages="$packages npm" ;;
		ip) packages="$packages iproute2" ;;
		mariadb-install-db) packages="$packages mariadb-server" ;;
		*) packages="$packages $program" ;;
		esac
	fi
done
[ -n "$packages" ] || exit 0

if ! command -v apt-get >/dev/null; then
	echo "Please install what Debian calls:$packages" >&2
	exit 1
fi
echo "Installing with apt-get:$packages" >&2
sudo=
[ "$(id -u)" = 0 ] || sudo=sudo
$sudo apt-get update -qq
# shellcheck disable=SC2086 # The list is meant to be split.
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $packages
