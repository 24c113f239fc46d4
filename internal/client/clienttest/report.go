package clienttest

import (
	"fmt"
	"strings"

	"github.com/plenum-agents/plenum/internal/client"
)

// Report is a [client.Reporter] that keeps the messages, one to a line, and ignores progress.
type Report struct{ strings.Builder }

// Infof records a message.
func (r *Report) Infof(format string, args ...any) { fmt.Fprintf(r, format+"\n", args...) }

// Warnf records a message that starts with WARNING.
func (r *Report) Warnf(format string, args ...any) { r.Infof("WARNING "+format, args...) }

// Progress records nothing.
func (r *Report) Progress(string) client.Progress { return noProgress{} }

type noProgress struct{}

func (noProgress) Set(string) {}
func (noProgress) Stop()      {}
