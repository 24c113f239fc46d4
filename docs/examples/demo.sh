#!/usr/bin/env bash
# A tour of Plenum, in a temporary home. `make demo` builds the programs and runs it.
set -euo pipefail
cd "$(dirname "$0")"

PLENUM_HOME=$(mktemp -d)
export PLENUM_HOME

clean_up() {
	if [ -e "$PLENUM_HOME/controllers/demo" ]; then
		show plenum destroy-controller demo --no-prompt --destroy-all-models
	fi
	rmdir "$PLENUM_HOME" # which fails unless nothing was left behind
}
trap clean_up EXIT

say() { printf '\n# %s\n' "$*"; }

show() {
	printf '\n$ %s\n' "$*"
	"$@"
}

# agent_field AGENT KEY prints a field of `plenum agents`.
agent_field() {
	plenum agents --format json | tr '}' '\n' | grep "\"name\":\"$1\"" | sed -E "s/.*\"$2\":\"?([^\",]*).*/\1/"
}

# show_why_once TEXT shows why the uniter is as it is, as soon as the answer has TEXT.
show_why_once() {
	local why
	for _ in {1..500}; do
		why=$(plenum engine why greeter/0 uniter)
		[[ $why != *"$1"* ]] || break
	done
	printf '\n$ plenum engine why greeter/0 uniter\n%s\n' "$why"
}

# get URL is curl, for a machine that has only Go.
get() {
	local address=${1#http://}
	address=${address%%/*}
	exec 3<>"/dev/tcp/${address%:*}/${address##*:}"
	printf 'GET %s HTTP/1.0\r\n\r\n' "${1#http://"$address"}" >&3
	cat <&3
}

say "Start a controller, and deploy two units of a shell charm."
show plenum bootstrap local demo --config api-port=0 --config allow-root=true
show plenum deploy ./charms/greeter -n 2
show plenum wait
show plenum status

say "Each unit's agent is a graph of workers."
show plenum engine graph greeter/0 --reduced

metrics=$(agent_field machine-0 metrics-url)
say "Some of its metrics, from $metrics:"
get "$metrics" | grep '^plenum_engine_manifold_starts_total{engine="greeter/0"'

say "Kill the controller, and ask the unit why its uniter has stopped."
show kill -9 "$(agent_field controller pid)"
show_why_once "api-caller failed"

say "No command is needed: the controller's parent restarts it, and each engine restarts its workers."
show plenum wait
show_why_once "uniter is started"
show plenum status
