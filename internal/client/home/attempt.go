package home

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"
)

// AttemptLifetime is how long after its start an interrupted command can be continued.
const AttemptLifetime = time.Hour

// Attempt is a command that changes something. It has a file from its first connection until its outcome is known,
// and holds a lock on that file while it runs. So a file with no lock is that of an interrupted command, and the
// next run of the same command takes it over.
type Attempt struct {
	// Token is the same for an interrupted run and the run that continues it, and differs for all others.
	Token string

	// Resumed says that an interrupted run may have done some or all of the work.
	Resumed bool

	home              Home
	controller, model string
	prefix            string // of the file's name, which ends with Token

	saving sync.Once
	file   *os.File
}

func attemptPrefix(model string) string {
	return fmt.Sprintf("command-%.8x-", sha256.Sum256([]byte(model)))
}

// BeginAttempt continues an interrupted run of a command, or else begins a new one. The model may be "".
func (h Home) BeginAttempt(controller, model string, command []string) *Attempt {
	a := &Attempt{Token: rand.Text(), home: h, controller: controller, model: model}
	a.prefix = fmt.Sprintf("%s%.8x-", attemptPrefix(model), sha256.Sum256(fmt.Appendf(nil, "%q", command)))
	for _, name := range h.attemptFiles(controller, "command-") {
		file, expired := h.takeOver(controller, name, strings.HasPrefix(name, a.prefix) && !a.Resumed)
		switch {
		case file == nil:
		case expired:
			_ = h.removePending(file.Name()) // the next command tries again
			file.Close()
		default:
			a.Token, a.Resumed, a.file = strings.TrimPrefix(name, a.prefix), true, file
		}
	}
	return a
}

func (h Home) attemptFiles(controller, prefix string) (names []string) {
	entries, _ := os.ReadDir(h.path("pending", controller))
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) {
			names = append(names, entry.Name())
		}
	}
	return names
}

// takeOver locks the file of an interrupted command, if it is wanted or has expired. Otherwise it returns nil.
func (h Home) takeOver(controller, name string, wanted bool) (_ *os.File, expired bool) {
	file, err := os.Open(h.pendingFile(controller, name))
	if err != nil {
		return nil, false
	}
	if info, err := file.Stat(); err == nil {
		expired = time.Since(info.ModTime()).Abs() > AttemptLifetime
		// A new file is empty until its command has locked it.
		if expired || wanted && info.Size() > 0 {
			if locked, _ := tryLock(file); locked {
				return file, expired
			}
		}
	}
	file.Close()
	return nil, false
}

// Save writes the attempt's file. It must be called before the first change, and only the first call does anything.
func (a *Attempt) Save() (err error) {
	a.saving.Do(func() {
		if a.file != nil {
			return
		}
		if a.file, err = createPending(a.home.pendingFile(a.controller, a.prefix+a.Token)); err != nil {
			return
		}
		if err = syscall.Flock(int(a.file.Fd()), syscall.LOCK_EX); err == nil {
			_, err = fmt.Fprintln(a.file, "An interrupted command may be continued while this file exists.")
		}
	})
	return err
}

// End ends this run. Unless the outcome is known, the next run of the same command continues it.
func (a *Attempt) End(outcomeKnown bool) (err error) {
	if a.file == nil {
		return nil
	}
	if outcomeKnown {
		err = a.home.removePending(a.file.Name())
	}
	return errors.Join(err, a.file.Close())
}

// ForgetOthers makes the next run of every other interrupted command on the model a new one.
func (a *Attempt) ForgetOthers() (err error) {
	for _, name := range a.home.attemptFiles(a.controller, attemptPrefix(a.model)) {
		if file, _ := a.home.takeOver(a.controller, name, true); file != nil {
			err = errors.Join(err, a.home.removePending(file.Name()), file.Close())
		}
	}
	return err
}
