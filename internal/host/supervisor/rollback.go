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
	// trialStarts is more than one, so that a stray kill is not held against a new version.
	trialStarts = 3

	// trialTime is how long a new version has to reach its controller.
	trialTime = 5 * time.Minute
)

// probation is what a parent knows of the agent that it has started on trial.
type probation struct {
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
		p.probation = probation{}
		return Binary(p.Dir, binaries.Daemon)
	}
	if trial != p.probation.trial {
		p.probation = probation{trial: trial}
	}
	p.probation.starts++
	p.probation.output, p.probation.overdue = len(Output(p.Dir)), time.After(p.trialTime)
	return filepath.Join(binaries.VersionDir(Binaries(p.Dir), trial.Version), binaries.Daemon)
}

// onTrial reports whether the agent that was last started is on trial, and has not confirmed.
func (p *parent) onTrial() bool {
	trial, _ := LastTrial(p.Dir) // binary tells of one that cannot be read
	return trial == p.probation.trial && trial.open(p.Dir)
}

// endOverdueTrial kills an agent that hangs. It is rolled back only once it is dead, since
// until then it might yet confirm.
func (p *parent) endOverdueTrial() {
	if p.agent != 0 && p.onTrial() {
		p.probation.hung = true
		_ = syscall.Kill(p.agent, syscall.SIGKILL) // until it is reaped the pid is its own
	}
}

// failTrial counts a start that has come to nothing, and rolls back after the last. It
// reports whether the next start can be at once.
func (p *parent) failTrial(how string) bool {
	if !p.onTrial() {
		return false
	}
	trial := p.probation.trial
	if p.probation.hung {
		how = fmt.Sprintf("did not reach its controller within %v", p.trialTime)
	} else if p.probation.starts < trialStarts {
		log.Printf("version %s %s; trying it again", trial.Version, how)
		return true
	}
	trial.Failure = "the new plenumd " + how
	output := Output(p.Dir)
	if said, _, _ := strings.Cut(strings.TrimSpace(output[min(p.probation.output, len(output)):]), "\n"); said != "" {
		trial.Failure += fmt.Sprintf(": %.500s", said)
	}
	if err := trial.save(p.Dir); err != nil {
		log.Printf("cannot roll back version %s: %v", trial.Version, err)
		return false
	}
	log.Printf("rolled back version %s: %s", trial.Version, trial.Failure)
	return true
}
