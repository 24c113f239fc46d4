package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/plenum-agents/plenum/internal/base/printable"
	"github.com/plenum-agents/plenum/internal/base/sleep"
	"github.com/plenum-agents/plenum/internal/client"
)

// console is a command's streams. Results go to out, and everything else to err. It is a [client.Reporter].
type console struct {
	in       io.Reader
	out, err io.Writer

	quiet, verbose bool
	asJuju         bool // see JujuName
}

func consoleOf(cmd *cobra.Command) console {
	return console{
		in: cmd.InOrStdin(), out: cmd.OutOrStdout(), err: cmd.ErrOrStderr(),
		quiet: globalFlag(cmd, "quiet"), verbose: globalFlag(cmd, "verbose"), asJuju: cmd.Root().Name() == JujuName,
	}
}

// terminalWidth returns the width of a stream, and whether it is a terminal at all.
func terminalWidth(stream any) (int, bool) {
	if colored, ok := stream.(colorWriter); ok {
		stream = colored.Writer
	}
	file, ok := stream.(*os.File)
	if !ok {
		return 0, false
	}
	width, _, err := term.GetSize(int(file.Fd()))
	if width == 0 {
		width = 80
	}
	return width, err == nil
}

func isTerminal(stream any) bool {
	_, ok := terminalWidth(stream)
	return ok
}

// printableText escapes all control characters but newlines and tabs.
func printableText(text string) string {
	var b strings.Builder
	for {
		i := strings.IndexAny(text, "\n\t")
		if i < 0 {
			return b.String() + printable.Line(text)
		}
		b.WriteString(printable.Line(text[:i]) + text[i:i+1])
		text = text[i+1:]
	}
}

// writeText writes text that a charm may control. On a terminal it escapes control
// characters; elsewhere it changes nothing.
func writeText(w io.Writer, text string) error {
	if isTerminal(w) {
		text = printableText(text)
	}
	_, err := io.WriteString(w, text)
	return err
}

// Infof tells the user something that is not the command's result, unless --quiet is given.
func (c console) Infof(format string, args ...any) {
	if !c.quiet {
		c.note(format, args...)
	}
}

// verbosef is Infof for a line that only --verbose shows.
func (c console) verbosef(format string, args ...any) {
	if c.verbose {
		c.note(format, args...)
	}
}

// note is Infof for a line that even --quiet shows.
func (c console) note(format string, args ...any) {
	fmt.Fprintln(c.err, printableText(strings.TrimRight(fmt.Sprintf(format, args...), "\n")))
}

// Warnf is note for a warning.
func (c console) Warnf(format string, args ...any) { c.note("WARNING "+format, args...) }

// confirm asks a question, and fails unless the answer is one of those given.
func (c console) confirm(ctx context.Context, question string, yes ...string) error {
	fmt.Fprint(c.err, printableText(question)+" ")
	answered := make(chan string, 1)
	go func() { // a read cannot be cancelled, so this may last until the process ends
		line, _ := bufio.NewReader(c.in).ReadString('\n')
		answered <- line
	}()
	var line string
	select {
	case line = <-answered:
	case <-ctx.Done():
	}
	if !isTerminal(c.in) || !strings.HasSuffix(line, "\n") {
		fmt.Fprintln(c.err)
	}
	for _, word := range yes {
		if strings.EqualFold(strings.TrimSpace(line), word) {
			return nil
		}
	}
	return errors.New("not confirmed, so nothing was changed; --no-prompt skips the question")
}

// progress is a line on a terminal that says what a long wait is for.
type progress struct {
	mu   sync.Mutex
	text string

	cancel  context.CancelFunc
	drawing sync.WaitGroup
}

// Progress shows nothing for a short wait, or if the error stream is not a terminal.
func (c console) Progress(text string) client.Progress {
	ctx, cancel := context.WithCancel(context.Background())
	p := &progress{text: text, cancel: cancel}
	if width, ok := terminalWidth(c.err); ok && !c.quiet {
		p.drawing.Go(func() { p.draw(ctx, c.err, width) })
	}
	return p
}

// Stop erases the line.
func (p *progress) Stop() {
	p.cancel()
	p.drawing.Wait()
}

// Set changes the line's text.
func (p *progress) Set(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.text = text
}

func (p *progress) draw(ctx context.Context, w io.Writer, width int) {
	const eraseLine = "\r\x1b[K"
	began := time.Now()
	if sleep.For(ctx, 300*time.Millisecond) != nil {
		return
	}
	defer fmt.Fprint(w, eraseLine)
	for frame := 0; ctx.Err() == nil; frame++ {
		p.mu.Lock()
		elapsed := time.Since(began).Truncate(time.Second)
		line := []rune(fmt.Sprintf("%c %v %s", `|/-\`[frame%4], elapsed, printable.Line(p.text)))
		p.mu.Unlock()
		fmt.Fprint(w, eraseLine, string(line[:min(len(line), width-1)]))
		_ = sleep.For(ctx, 100*time.Millisecond) // the loop checks ctx
	}
}
