#!/bin/sh
set -eu

usage() {
	cat <<'HELP'
Usage: dist.sh VERSION [OS/ARCH...]

Builds release archives and their SHA256SUMS in build/dist, for Linux and macOS on amd64 and arm64 unless
platforms are named. "make dist" runs it. One commit, built by one version of Go and of git, always gives the same bytes.
HELP
}

case ${1-} in
-h | --help) usage && exit 0 ;;
'') usage >&2 && exit 2 ;;
esac
version=$1
shift
[ $# -gt 0 ] || set -- linux/amd64 linux/arm64 darwin/amd64 darwin/arm64

cd "$(dirname "$0")/.."
[ -z "$(git status --porcelain)" ] ||
	echo "Warning: uncommitted changes go into the binaries, but the other files are packed as committed." >&2
export LC_ALL=C GOFLAGS=-buildvcs=true # Whatever the builder's own settings are.
dist=build/dist
stage=$dist/stage
rm -rf "$dist"

# notices prints the licences of Go and of the modules that are linked in.
notices() {
	{
		echo "Go $(go env GOROOT)"
		CGO_ENABLED=0 go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/escrowmq
	} | sort -u | while read -r module folder; do
		for file in "$folder"/LICEN[CS]E* "$folder"/NOTICE* "$folder"/COPYING*; do
			[ ! -f "$file" ] || printf '==== %s: %s\n\n%s\n\n' "$module" "${file##*/}" "$(cat "$file")"
		done
	done
}

for platform; do
	export GOOS="${platform%/*}" GOARCH="${platform#*/}"
	name=escrowmq-$version-$GOOS-$GOARCH
	make build VERSION="$version" BINARY="$stage/escrowmq" LINKFLAGS='-s -w'
	notices >"$stage/THIRD-PARTY-LICENSES"
	# git gives every file the same owner and the time of the commit, whatever this host's tar would do.
	git -c tar.umask=022 archive --prefix="$name/" --output="$dist/$name.tar.gz" \
		--add-file="$stage/escrowmq" --add-file="$stage/THIRD-PARTY-LICENSES" \
		HEAD LICENSE README.md Dockerfile .dockerignore deploy docs scripts ':!scripts/dist.sh'
done
rm -r "$stage"
cd "$dist"
if command -v sha256sum >/dev/null; then sha256sum -- *.tar.gz; else shasum -a 256 -- *.tar.gz; fi >SHA256SUMS
cat SHA256SUMS
