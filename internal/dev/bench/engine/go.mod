module github.com/plenum-agents/plenum/internal/dev/bench/engine

go 1.26.0

require (
	github.com/go-kit/log v0.2.1
	github.com/juju/worker/v3 v3.5.0
	github.com/plenum-agents/plenum v0.0.0
)

require (
	github.com/go-logfmt/logfmt v0.6.1 // indirect
	github.com/grafana/dskit v0.0.0-20260909113722-8b24b9af5808
	github.com/juju/clock v1.0.3 // indirect
	github.com/juju/collections v1.0.4 // indirect
	github.com/juju/errors v1.0.0 // indirect
	github.com/juju/loggo v1.0.0 // indirect
	github.com/pkg/errors v0.9.1 // indirect
	go.uber.org/atomic v1.11.0 // indirect
	golang.org/x/net v0.62.0 // indirect
	gopkg.in/tomb.v2 v2.0.0-20161208151619-d5d1b5820637 // indirect
)

replace github.com/plenum-agents/plenum => ../../../..
