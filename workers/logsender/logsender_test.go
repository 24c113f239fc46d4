package logsender_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"github.com/juju/loggo"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/workers/internal/workertest"
	"github.com/plenum-agents/plenum/workers/logsender"
)

type controller struct {
	delay    time.Duration
	failure  error
	received []string
}

func (c *controller) SendLogs(ctx context.Context, records []api.LogRecord) error {
	select {
	case <-time.After(c.delay):
	case <-ctx.Done():
		return ctx.Err()
	}
	if c.failure == nil {
		for _, r := range records {
			c.received = append(c.received, strings.TrimSpace(r.Location+" "+strings.TrimSpace(r.Message)))
		}
	}
	return c.failure
}

func (c *controller) connect(t *testing.T, source *logsender.Buffer) *workertest.Worker {
	defer synctest.Wait()
	return workertest.Start(t, logsender.Run, logsender.Config{API: c, Source: source})
}

// write logs the numbers from first up to end, each padded to size, and returns them.
func write(source *logsender.Buffer, first, end, size int) (numbers []string) {
	for n := first; n < end; n++ {
		source.Write(loggo.Entry{Level: loggo.INFO, Message: fmt.Sprintf("%*d", size, n)})
		numbers = append(numbers, strconv.Itoa(n))
	}
	return numbers
}

func TestLogOutlastsAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var source logsender.Buffer
		c := &controller{}
		w := c.connect(t, &source)
		write(&source, 0, 2, 0)
		synctest.Wait()
		c.failure = api.ErrConnectionLost
		write(&source, 2, 3, 0)
		if err := w.Wait(); !errors.Is(err, api.ErrConnectionLost) {
			t.Errorf("got %v", err)
		}
		write(&source, 3, 5, 0)
		c.failure = nil
		c.connect(t, &source)
		workertest.Want(t, "the log", c.received, []string{"0", "1", "2", "3", "4"})
	})
}

func TestRecordsSayWhereTheyWereLogged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var source logsender.Buffer
		source.Write(loggo.Entry{Level: loggo.INFO, Filename: "/src/uniter/hook.go", Line: 7, Message: "hello"})
		c := &controller{}
		c.connect(t, &source)
		workertest.Want(t, "the log", c.received, []string{"hook.go:7 hello"})
	})
}

func TestOldestAreDroppedAndCountedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var source logsender.Buffer
		written := write(&source, 0, 1000, 10<<10)
		dropped := source.Dropped()
		if kept := (len(written) - dropped) * 10 << 10; kept > 4<<20 || kept < 3<<20 {
			t.Errorf("%d bytes were kept, want just under 4 MiB", kept)
		}
		c := &controller{failure: api.ErrConnectionLost}
		_ = c.connect(t, &source).Wait() // this notice never arrives
		c.failure = nil
		c.connect(t, &source)
		notice := fmt.Sprintf("%d log records were dropped before they could be sent", dropped)
		workertest.Want(t, "the log", c.received, append([]string{notice}, written[dropped:]...))
	})
}

func TestOverflowDuringASendKeepsTheNewest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var source logsender.Buffer
		written := write(&source, 0, 5, 10<<10)
		c := &controller{delay: time.Second}
		c.connect(t, &source)
		written = append(written, write(&source, 5, 1000, 10<<10)...)
		time.Sleep(time.Minute)
		synctest.Wait()
		workertest.Want(t, "what was on its way", c.received[:5], written[:5])
		workertest.Want(t, "what follows the notice", c.received[6:], written[source.Dropped():])
	})
}

func TestHugeMessageIsCut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var source logsender.Buffer
		source.Write(loggo.Entry{Message: strings.Repeat("€", 2<<20)})
		c := &controller{}
		c.connect(t, &source)
		if got := c.received[0]; len(got) > 257<<10 || !utf8.ValidString(got) || !strings.HasSuffix(got, "€...") {
			t.Errorf("got %d bytes, which end in %q", len(got), got[len(got)-9:])
		}
	})
}

func TestLastWordsAreSentWithinASecond(t *testing.T) {
	for delay, want := range map[time.Duration][]string{300 * time.Millisecond: {"0"}, time.Hour: nil} {
		synctest.Test(t, func(t *testing.T) {
			var source logsender.Buffer
			c, began := &controller{delay: delay}, time.Now()
			w := c.connect(t, &source)
			write(&source, 0, 1, 0)
			w.Stop()
			workertest.Want(t, "the log", c.received, want)
			workertest.Want(t, "the time to stop", time.Since(began), min(delay, time.Second))
		})
	}
}
