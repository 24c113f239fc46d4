# Enters a new directory under $root, which goes when the script ends. Programs
# arrive there, and not in /tmp, which may forbid running them.
umask 022
for old in "$root"/incoming.*; do
	[ -e "/proc/${old##*.}" ] || rm -rf "$old"
done
mkdir -p "$root"
mkdir -m 700 "$root/incoming.$$"
trap 'cd /; rm -rf "$root/incoming.$$"; rmdir "$root" 2>/dev/null || true' EXIT
trap 'exit 1' HUP INT PIPE TERM
cd "$root/incoming.$$"
