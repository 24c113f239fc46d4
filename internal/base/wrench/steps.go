package wrench

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
)

// TraceFile gets a line for each step that a command reaches, if it exists in the directory of faults.
const TraceFile = "trace"

// steps counts how often this process has reached each step.
var steps = struct {
	sync.Mutex
	reached map[string]int
}{reached: map[string]int{}}

// Step is [At] for a step of a command, which a test may interrupt. The point is named after the step the first
// time, and STEP.2, STEP.3 and so on after that.
func Step(ctx context.Context, name string) error {
	dir := faults.Load()
	if dir == nil {
		return nil
	}
	steps.Lock()
	steps.reached[name]++
	count := steps.reached[name]
	steps.Unlock()
	if count > 1 {
		name = fmt.Sprint(name, ".", count)
	}
	trace, err := os.OpenFile(filepath.Join(*dir, TraceFile), os.O_WRONLY|os.O_APPEND, 0)
	if err == nil {
		_, err = fmt.Fprintln(trace, name)
		err = errors.Join(err, trace.Close())
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return At(ctx, name)
}
