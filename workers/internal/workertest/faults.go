package workertest

import (
	"sync"

	"github.com/juju/loggo"
)

// Logger returns a logger that writes nowhere.
func Logger() loggo.Logger { return loggo.NewContext(loggo.WARNING).GetLogger("test") }

// Faults makes named steps of a fake fail. With the zero value, every step succeeds.
type Faults struct{ errs sync.Map }

// Set makes a step fail with err, or pass if that is nil.
func (f *Faults) Set(step string, err error) { f.errs.Store(step, err) }

// Around calls do, unless step is set to fail. If "after STEP" is set to fail, Around calls do and then fails.
func (f *Faults) Around(step string, do func() error) error {
	if err := f.at(step); err != nil {
		return err
	}
	if err := do(); err != nil {
		return err
	}
	return f.at("after " + step)
}

func (f *Faults) at(step string) error {
	value, _ := f.errs.Load(step)
	err, _ := value.(error)
	return err
}
