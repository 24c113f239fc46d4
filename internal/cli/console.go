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
)

// console is a command's streams. Results go to out, and all else to err.
type console struct {
	in       io.Reader
	out, err io.Writer
}

func consoleOf(cmd *cobra.Command) console {
	return console{in: cmd.InOrStdin(), out: cmd.OutOrStdout(), err: cmd.ErrOrStderr()}
}

// terminalWidth returns the width of a stream, and whether it is a terminal at all.
func terminalWidth(stream any) (int, bool) {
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

// writeText writes text from a charm: exactly to a pipe or a file, and safely to a terminal.
func writeText(w io.Writer, text string) error {
	if isTerminal(w) {
		text = printableText(text)
	}
	_, err := io.WriteString(w, text)
	return err
}

// say tells the user something that is not the command's result.
func (c console) say(format string, args ...any) {
	fmt.Fprintln(c.err, printableText(strings.TrimRight(fmt.Sprintf(format, args...), "\n")))
}

func (c console) warn(format string, args ...any) { c.say("WARNING "+format, args...) }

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

	// stop erases the line. It must be called before anything else is written.
	stop func()
}

// progress shows nothing for a short wait, or if the error stream is not a terminal.
func (c console) progress(text string) *progress {
	p := &progress{text: text, stop: func() {}}
	width, ok := terminalWidth(c.err)
	if !ok {
		return p
	}
	ctx, cancel := context.WithCancel(context.Background())
	var drawing sync.WaitGroup
	drawing.Go(func() { p.draw(ctx, c.err, width) })
	p.stop = func() { cancel(); drawing.Wait() }
	return p
}

func (p *progress) set(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.text = text
}

func (p *progress) draw(ctx context.Context, w io.Writer, width int) {
	const eraseLine = "\r\x1b[K"
	began := time.Now()
	if sleep(ctx, 300*time.Millisecond) != nil {
		return
	}
	defer fmt.Fprint(w, eraseLine)
	for frame := 0; ctx.Err() == nil; frame++ {
		p.mu.Lock()
		line := []rune(fmt.Sprintf("%c %v %s", `|/-\`[frame%4], time.Since(began).Truncate(time.Second), printable.Line(p.text)))
		p.mu.Unlock()
		fmt.Fprint(w, eraseLine, string(line[:min(len(line), width-1)]))
		_ = sleep(ctx, 100*time.Millisecond) // the loop asks ctx
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
