package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"
)

// addSharedFlags gives a command and its subcommands the flags that work in the same way for all that have them.
// A command needs no code for these: it writes its result to its usual stream.
func addSharedFlags(cmd *cobra.Command) {
	for _, sub := range cmd.Commands() {
		addSharedFlags(sub)
	}
	addColorFlags(cmd) // first, so that it wraps the stream that --output has chosen
	addOutputFlag(cmd)
}

// addOutputFlag adds --output to a command that has --format.
func addOutputFlag(cmd *cobra.Command) {
	flags, run := cmd.Flags(), cmd.RunE
	if run == nil || flags.Lookup("format") == nil || flags.Lookup("output") != nil || flags.Lookup("o") != nil {
		return
	}
	path := flags.StringP("output", "o", "", "write the result to this `file`, not to standard output")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *path == "" {
			return run(cmd, args)
		}
		mode := fs.FileMode(0o666)
		if flags.Changed("reveal") || flags.Changed("show-password") {
			mode = 0o600
		}
		out, err := openOutput(*path, mode)
		if err != nil {
			return fmt.Errorf("cannot write the result: %w", err)
		}
		cmd.SetOut(out)
		err = run(cmd, args)
		return errors.Join(err, out.close(err == nil))
	}
}

// outputFile is the file of --output. It is opened before the command runs, so that a bad path stops the command
// before it has had an effect. It is emptied only for a result, so that a failure keeps what the file had.
type outputFile struct {
	file             *os.File
	created, started bool
}

func openOutput(path string, mode fs.FileMode) (*outputFile, error) {
	_, statErr := os.Lstat(path)
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, mode) //nolint:forbidigo // the user may name a pipe
	return &outputFile{file: file, created: errors.Is(statErr, fs.ErrNotExist)}, err
}

func (o *outputFile) Write(data []byte) (int, error) {
	if err := o.start(); err != nil {
		return 0, err
	}
	return o.file.Write(data)
}

func (o *outputFile) start() error {
	if o.started {
		return nil
	}
	o.started = true
	info, err := o.file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return err
	}
	return o.file.Truncate(0)
}

func (o *outputFile) close(succeeded bool) (err error) {
	if succeeded {
		err = o.start()
	} else if o.created && !o.started {
		err = os.Remove(o.file.Name())
	}
	return errors.Join(err, o.file.Close())
}
