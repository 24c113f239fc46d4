package cli

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// resumable names the commands that would fail, or make something twice, if they were simply run again after an
// interruption. Each is recorded as a home.Attempt, and uses client.Once or alreadyDone. The other commands set
// a value, which is safe to repeat, or keep their progress elsewhere.
var resumable = []string{
	"add-machine", "add-model", "add-secret", "add-storage", "add-unit", "create-backup", "deploy", "destroy-model",
	"exec", "integrate", "refresh", "remove-application", "remove-machine", "remove-offer", "remove-relation",
	"remove-saas", "remove-secret", "remove-storage", "remove-unit", "resolved", "run", "update-secret",
}

// incidentalFlags may differ between an interrupted run and the run that continues it.
var incidentalFlags = []string{
	"color", "controller", "debug", "format", "logging-config", "model", "no-alias", "no-browser-login", "no-color",
	"no-prompt", "output", "quiet", "show-log", "timeout", "utc", "verbose", "yes",
}

// unfinishedError is a failure after which the same command continues from where it stopped.
type unfinishedError struct{ error }

func (e unfinishedError) Unwrap() error { return e.error }

// runCommand runs the body of a command. If the command is resumable, it continues any run that was interrupted.
func (s *session) runCommand(cmd *cobra.Command, args []string, run runFunc) error {
	ctx := cmd.Context()
	s.verbosef("Using the controller %q at %s.", s.Controller.Name, strings.Join(s.Controller.Addresses, ", "))
	if s.ModelName != "" {
		s.verbosef("Using the model %q, whose UUID is %s.", s.ModelName, s.ModelUUID)
	}
	if isRemovalPreview(cmd) || !slices.Contains(resumable, cmd.Name()) {
		return s.withAdvice(ctx, run(ctx, s, args))
	}
	words := append([]string{cmd.Name()}, args...)
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if !slices.Contains(incidentalFlags, flag.Name) {
			words = append(words, "--"+flag.Name+"="+flag.Value.String())
		}
	})
	s.Attempt = s.Home.BeginAttempt(s.Controller.Name, s.ModelName, words)
	if s.Resumed() {
		s.Infof("Continuing an interrupted run of this command. What that run did is not done again.")
	}
	err := run(ctx, s, args)

	var recordErr error
	if err == nil && (strings.HasPrefix(cmd.Name(), "remove-") || cmd.Name() == "destroy-model") {
		recordErr = s.Attempt.ForgetOthers() // what they made may be gone now
	}
	_, unfinished := errors.AsType[unfinishedError](err)
	interrupted := err != nil && ctx.Err() != nil || client.IsOutage(err) || unfinished
	if err := errors.Join(recordErr, s.Attempt.End(!interrupted)); err != nil {
		s.Warnf("the next run of this command may take itself for a continuation: %v", err)
	}
	return s.withAdvice(ctx, err)
}

// isRemovalPreview reports whether a command is the dry run of a removal, which must not forget other commands' runs.
func isRemovalPreview(cmd *cobra.Command) bool {
	dryRun, _ := cmd.Flags().GetBool("dry-run") // not every command has the flag
	return dryRun && strings.HasPrefix(cmd.Name(), "remove-")
}

// alreadyDone reports whether err only shows that an interrupted run of the command has had its effect.
func (s *session) alreadyDone(err error, sign rpc.Code) bool {
	if !s.Resumed() || !errors.Is(err, sign) {
		return false
	}
	s.Infof("Already done: %v.", err)
	return true
}

// callOnce is [client.Call] for a method that would make something twice if it were repeated.
func callOnce[P, R any](ctx context.Context, s *session, method rpc.Method[P, R], args P) (R, error) {
	return client.Call(client.Once(ctx, s.Session, args), s, method, args)
}
