package supervisor

import (
	"fmt"
	"log"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/plenum-agents/plenum/internal/host/binaries"
)

const (
	// trialStarts is how many times a new version is started before it is rolled back. It is more
	// than one, so that an unrelated kill does not cause a rollback.
	trialStarts = 3

	// trialTime is how long a new version has to reach its controller.
	trialTime = 5 * time.Minute
)

// trialState is what a parent knows about the new version that it is trying.
type trialState struct {
	trial   Trial
	starts  int
	hung    bool
	output  int              // the length of the parent's output at the latest start
	timeout <-chan time.Time // nil unless the agent was started on trial
}

// binary returns the plenumd to start now.
func (p *parent) binary() string {
	trial, err := LastTrial(p.Dir)
	if err != nil {
		log.Print(err)
	}
	if !trial.pending(p.Dir) {
		p.current = trialState{}
		return Binary(p.Dir, binaries.Daemon)
	}
	if trial != p.current.trial {
		p.current = trialState{trial: trial}
	}
	p.current.starts++
	p.current.output, p.current.timeout = len(Output(p.Dir)), time.After(p.trialTime)
	return filepath.Join(binaries.VersionDir(Binaries(p.Dir), trial.Version), binaries.Daemon)
}

// onTrial reports whether the agent that was last started is on trial, and has not confirmed.
func (p *parent) onTrial() bool {
	trial, _ := LastTrial(p.Dir) // p.binary logs a record that cannot be read
	return trial == p.current.trial && trial.pending(p.Dir)
}

// killHungTrial kills a new version that hangs. The rollback comes only after the agent
// has died, since until then it might still confirm.
func (p *parent) killHungTrial() {
	if p.agent != 0 && p.onTrial() {
		p.current.hung = true
		_ = syscall.Kill(p.agent, syscall.SIGKILL) // the pid cannot be reused before the agent is reaped
	}
}

// failTrial handles a failed start of a new version, and rolls back after the last one
// allowed. It reports whether the agent can be started again at once.
func (p *parent) failTrial(how string) bool {
	if !p.onTrial() {
		return false
	}
	trial := p.current.trial
	if p.current.hung {
		how = fmt.Sprintf("did not reach its controller within %v", p.trialTime)
	} else if p.current.starts < trialStarts {
		log.Printf("version %s %s; trying it again", trial.Version, how)
		return true
	}
	trial.Failure = "the new plenumd " + how
	output := Output(p.Dir)
	if line, _, _ := strings.Cut(strings.TrimSpace(output[min(p.current.output, len(output)):]), "\n"); line != "" {
		trial.Failure += fmt.Sprintf(": %.500s", line)
	}
	if err := trial.save(p.Dir); err != nil {
		log.Printf("cannot roll back version %s: %v", trial.Version, err)
		return false
	}
	log.Printf("rolled back version %s: %s", trial.Version, trial.Failure)
	return true
}
