package logsender

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/juju/loggo"

	"github.com/plenum-agents/plenum/agent/api"
)

const (
	maxBuffered = 4 << 20 // bytes
	maxBatch    = 256 << 10
	maxMessage  = 256 << 10

	// recordOverhead is roughly the size of a record, in bytes, apart from its text.
	recordOverhead = 100
)

// Buffer is a loggo.Writer that holds an agent's log until it is sent. It lives
// outside the engine, so it outlasts the connection. Past 4 MiB it drops the oldest
// records, and counts them. The zero value is ready to use.
type Buffer struct {
	mu       sync.Mutex
	records  []api.LogRecord
	first    int // position of records[0] in the whole log: the number sent or dropped
	size     int
	dropped  int
	reported int           // how many dropped records have been reported to the controller
	arrived  chan struct{} // closed by the next record; nil while nobody waits
}

func sizeOf(r api.LogRecord) int {
	return recordOverhead + len(r.Module) + len(r.Message) + len(r.Location)
}

// Write is part of loggo.Writer.
func (b *Buffer) Write(entry loggo.Entry) {
	if len(entry.Message) > maxMessage {
		entry.Message = strings.ToValidUTF8(entry.Message[:maxMessage], "") + "..."
	}
	record := api.LogRecord{
		Time: entry.Timestamp.UTC(), Level: entry.Level.String(), Module: entry.Module, Message: entry.Message,
	}
	if entry.Filename != "" {
		record.Location = filepath.Base(entry.Filename) + ":" + strconv.Itoa(entry.Line)
	}

	b.mu.Lock()
	defer b.mu.Unlock()
	b.records, b.size = append(b.records, record), b.size+sizeOf(record)
	for b.size > maxBuffered {
		b.removeFirst()
		b.dropped++
	}
	if b.arrived != nil {
		close(b.arrived)
		b.arrived = nil
	}
}

// Dropped returns how many records have been dropped.
func (b *Buffer) Dropped() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.dropped
}

func (b *Buffer) removeFirst() {
	b.size -= sizeOf(b.records[0])
	b.records[0] = api.LogRecord{}
	b.records, b.first = b.records[1:], b.first+1
}

// batch is the oldest records. They stay in the buffer until they have been sent.
type batch struct {
	records []api.LogRecord
	end     int // position in the whole log just after the last record
	dropped int // how many records were dropped since the last batch
}

// peek returns the next batch, and leaves it in the buffer. If the batch is empty, more is closed when the next
// record arrives.
func (b *Buffer) peek() (next batch, more <-chan struct{}) {
	b.mu.Lock()
	defer b.mu.Unlock()
	n := 0
	for size := 0; n < len(b.records) && size < maxBatch; n++ {
		size += sizeOf(b.records[n])
	}
	if n == 0 {
		b.records, b.arrived = nil, make(chan struct{})
	}
	next = batch{records: slices.Clone(b.records[:n]), end: b.first + n, dropped: b.dropped - b.reported}
	return next, b.arrived
}

func (b *Buffer) acknowledge(sent batch) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.reported += sent.dropped
	for b.first < sent.end {
		b.removeFirst()
	}
}
