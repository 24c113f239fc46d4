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
	// trialStarts is how often a new version is started before it is rolled back. It is more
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
	overdue <-chan time.Time // nil unless the agent was started on trial
}

// binary returns the plenumd to start now.
func (p *parent) binary() string {
	trial, err := LastTrial(p.Dir)
	if err != nil {
		log.Print(err)
	}
	if !trial.open(p.Dir) {
		p.trying = trialState{}
		return Binary(p.Dir, binaries.Daemon)
	}
	if trial != p.trying.trial {
		p.trying = trialState{trial: trial}
	}
	p.trying.starts++
	p.trying.output, p.trying.overdue = len(Output(p.Dir)), time.After(p.trialTime)
	return filepath.Join(binaries.VersionDir(Binaries(p.Dir), trial.Version), binaries.Daemon)
}

// onTrial reports whether the agent that was last started is on trial, and has not confirmed.
func (p *parent) onTrial() bool {
	trial, _ := LastTrial(p.Dir) // p.binary logs a record that cannot be read
	return trial == p.trying.trial && trial.open(p.Dir)
}

// endOverdueTrial kills a new version that hangs. The rollback comes only after the agent
// has died, since until then it might still confirm.
func (p *parent) endOverdueTrial() {
	if p.agent != 0 && p.onTrial() {
		p.trying.hung = true
		_ = syscall.Kill(p.agent, syscall.SIGKILL) // the pid cannot be reused before the agent is reaped
	}
}

// failTrial handles a failed start of a new version, and rolls back after the last one
// allowed. It reports whether the agent can be started again at once.
func (p *parent) failTrial(how string) bool {
	if !p.onTrial() {
		return false
	}
	trial := p.trying.trial
	if p.trying.hung {
		how = fmt.Sprintf("did not reach its controller within %v", p.trialTime)
	} else if p.trying.starts < trialStarts {
		log.Printf("version %s %s; trying it again", trial.Version, how)
		return true
	}
	trial.Failure = "the new plenumd " + how
	output := Output(p.Dir)
	if line, _, _ := strings.Cut(strings.TrimSpace(output[min(p.trying.output, len(output)):]), "\n"); line != "" {
		trial.Failure += fmt.Sprintf(": %.500s", line)
	}
	if err := trial.save(p.Dir); err != nil {
		log.Printf("cannot roll back version %s: %v", trial.Version, err)
		return false
	}
	log.Printf("rolled back version %s: %s", trial.Version, trial.Failure)
	return true
}
