// Package supervisor is the small parent process that keeps an agent running, and
// the functions that start and stop it.
package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/internal/base/files"
	"github.com/plenum-agents/plenum/internal/host/process"
)

// The parent's files in the data directory.
const (
	lockFile     = "parent.lock"
	identityFile = "parent.json"
	logFile      = "parent.log" // its own few lines, and whatever the agent prints as it crashes
)

const (
	// removeSignal tells a parent that its agent is being removed. SIGTERM only stops
	// the agent, and leaves its workloads running.
	removeSignal = syscall.SIGUSR1

	stopGrace   = 70 * time.Second // just over the engine's StopTimeout
	removeGrace = 2 * time.Second

	restartDelay    = time.Second
	maxRestartDelay = 30 * time.Second
	maxLogSize      = 1 << 20
)

// RestartNotice is in the parent's [Output] once its agent has crashed.
const RestartNotice = "starting it again"

// Config says which agent to keep running.
type Config struct {
	Dir  string
	Kind string // the plenumd command that runs it

	// Workloads makes removal kill all the processes below the agent. It is set for a machine,
	// but not for a controller, whose machines may outlive it.
	Workloads bool

	// Dead, if set, is called last if the agent exits with [agent.ExitTerminate].
	Dead func() error

	trialTime time.Duration
}

// Run is the body of the parent process. It returns on a signal, or when the agent exits with [agent.ExitTerminate].
func Run(cfg Config) error {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, removeSignal)
	children := make(chan os.Signal, 1)
	signal.Notify(children, syscall.SIGCHLD)

	lock := flock.New(filepath.Join(cfg.Dir, lockFile))
	defer lock.Close()
	if locked, err := lock.TryLock(); err != nil {
		return err
	} else if !locked {
		return fmt.Errorf("the agent in %s already has a parent process", cfg.Dir)
	}
	self, err := process.Identify(os.Getpid())
	if err == nil {
		err = files.WriteScratch(filepath.Join(cfg.Dir, identityFile), self)
	}
	if err == nil && cfg.Workloads {
		// Orphans then become this process's children, so that no workload can escape it.
		err = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
	}
	if err != nil {
		return err
	}

	cfg.trialTime = cmp.Or(cfg.trialTime, trialTime)
	p := parent{Config: cfg, signals: signals, children: children}
	removed := p.supervise()
	if removed && cfg.Workloads {
		err = self.KillDescendants(context.Background())
		p.reap()
	}
	if p.dead && cfg.Dead != nil {
		err = errors.Join(err, cfg.Dead())
	}
	return err
}

type parent struct {
	Config
	signals, children <-chan os.Signal

	agent   int // its pid, or 0 while it is not running
	started time.Time
	delay   time.Duration
	dead    bool // the agent has ended for good

	current trialState
}

func (p *parent) supervise() (removed bool) {
	restart := time.After(0)
	for {
		select {
		case <-restart:
			if err := p.start(); err != nil && p.failTrial("did not run: "+err.Error()) {
				restart = time.After(0)
			} else if err != nil {
				log.Printf("%v; %s in %v", err, RestartNotice, maxRestartDelay) // memory may be short just now
				restart = time.After(maxRestartDelay)
			}
		case <-p.children:
			status, ended := p.reap()
			if ended && status.ExitStatus() == agent.ExitTerminate {
				p.dead = true
				return true
			} else if ended && p.failTrial(describe(status)) {
				restart = time.After(0)
			} else if ended {
				restart = time.After(p.delayAfter(status))
			}
		case <-p.current.timeout:
			p.killHungTrial()
		case sig := <-p.signals:
			return p.stop(sig == removeSignal)
		}
	}
}

func (p *parent) start() (err error) {
	if info, err := os.Stderr.Stat(); err == nil && info.Mode().IsRegular() && info.Size() > maxLogSize {
		_ = os.Stderr.Truncate(0) // a crash loop must not fill the disk
	}
	binary := p.binary()
	p.started = time.Now()
	p.agent, err = syscall.ForkExec(binary, []string{binary, p.Kind, "--data-dir", p.Dir}, &syscall.ProcAttr{
		Dir: p.Dir, Env: os.Environ(), Files: []uintptr{0, 1, 2},
	})
	if err != nil {
		return fmt.Errorf("cannot start %s: %w", binary, err)
	}
	return nil
}

// reap collects every child that has ended. If the agent is among them, it returns the agent's status.
func (p *parent) reap() (agentStatus syscall.WaitStatus, ended bool) {
	for {
		var status syscall.WaitStatus
		pid, _ := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		if pid <= 0 {
			return agentStatus, ended
		}
		if pid == p.agent {
			p.agent, agentStatus, ended = 0, status, true
		}
	}
}

// delayAfter returns how long to wait before starting the agent again. The wait
// grows only for an agent that fails as soon as it starts.
func (p *parent) delayAfter(status syscall.WaitStatus) time.Duration {
	switch code := status.ExitStatus(); {
	case code == 0, code == agent.ExitRestart, code == agent.ExitReboot:
		return 0
	case status.Signaled():
		p.delay = restartDelay
	case time.Since(p.started) < 10*time.Second:
		p.delay = min(max(2*p.delay, restartDelay), maxRestartDelay)
	default:
		p.delay = restartDelay
	}
	log.Printf("the agent %s; %s in %v", describe(status), RestartNotice, p.delay)
	return p.delay
}

func describe(status syscall.WaitStatus) string {
	if status.Signaled() {
		return "was ended by a signal: " + status.Signal().String()
	}
	return fmt.Sprintf("exited with status %d", status.ExitStatus())
}

// stop stops the agent, and reports whether it is being removed. A second signal may turn a stop into a removal.
func (p *parent) stop(remove bool) bool {
	grace := stopGrace
	if remove {
		grace = removeGrace
	}
	if p.agent != 0 {
		_ = syscall.Kill(p.agent, syscall.SIGTERM) // the pid cannot be reused before the agent is reaped
	}
	for timeout := time.After(grace); p.agent != 0; {
		select {
		case <-p.children:
			p.reap()
		case sig := <-p.signals:
			remove, timeout = remove || sig == removeSignal, time.After(0)
		case <-timeout:
			_ = syscall.Kill(p.agent, syscall.SIGKILL)
		}
	}
	return remove
}
