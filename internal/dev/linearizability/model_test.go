package linearizability

import (
	"fmt"
	"testing"

	"github.com/anishathalye/porcupine"
)

const (
	partitionCount = 2
	registerCount  = 3
)

// content is what a partition holds.
type content struct {
	Revision  int64
	Registers [registerCount]int // each has the ID of the call that wrote it, or 0 if its record is absent
}

type verb string

const (
	read  verb = "read"
	await verb = "await" // a read that first waits for a register to change

	put    verb = "put"
	create verb = "create" // a put that is refused, after its write, if the register was set
	remove verb = "remove" // which writes nothing if the register is not set
	swap   verb = "swap"   // with the next register
	fetch  verb = "fetch"  // copies the register of the other partition
)

// call is a request to a node.
type call struct {
	ID        int
	Verb      verb
	Partition int
	Register  int
}

func (c call) writes() bool { return c.Verb != read && c.Verb != await }

func (c call) otherPartition() int { return (c.Partition + 1) % partitionCount }

func (c call) nextRegister() int { return (c.Register + 1) % registerCount }

// answer is what a call has seen. A change reports all that it read, so any stale record shows.
type answer struct {
	Seen      content // the partition, before the call changed it
	Consulted content // the other partition, for fetch
	Refused   bool
}

// singleCopy is the specification: a store that serves one call at a time.
type singleCopy [partitionCount]content

func (s singleCopy) serve(c call) (singleCopy, answer) {
	a, registers := answer{Seen: s[c.Partition]}, &s[c.Partition].Registers
	switch c.Verb {
	case read, await:
		return s, a
	case put:
		registers[c.Register] = c.ID
	case create:
		if registers[c.Register] != 0 {
			a.Refused = true
			return s, a
		}
		registers[c.Register] = c.ID
	case remove:
		if registers[c.Register] == 0 {
			return s, a
		}
		registers[c.Register] = 0
	case swap:
		registers[c.Register], registers[c.nextRegister()] = registers[c.nextRegister()], registers[c.Register]
	case fetch:
		a.Consulted = s[c.otherPartition()]
		registers[c.Register] = a.Consulted.Registers[c.Register]
	}
	s[c.Partition].Revision++
	return s, a
}

var model = porcupine.Model{
	Init: func() any { return singleCopy{} },
	Step: func(state, input, output any) (bool, any) {
		next, want := state.(singleCopy).serve(input.(call))
		return output.(answer) == want, next
	},
	DescribeOperation: func(input, output any) string { return fmt.Sprintf("%v saw %v", input, output) },
}

func TestCheckRefusesWrongHistories(t *testing.T) {
	operation := func(start, end int64, c call, a answer) porcupine.Operation {
		return porcupine.Operation{Call: start, Return: end, Input: c, Output: a}
	}
	saw := func(revision int64, registers ...int) answer {
		a := answer{Seen: content{Revision: revision}}
		copy(a.Seen.Registers[:], registers)
		return a
	}
	write, look := operation(10, 20, call{ID: 1, Verb: put}, saw(0)), call{Verb: read}
	for name, test := range map[string]struct {
		rest []porcupine.Operation // the history, after write
		want bool
	}{
		"a fresh read":           {[]porcupine.Operation{operation(30, 40, look, saw(1, 1))}, true},
		"a read during a write":  {[]porcupine.Operation{operation(15, 40, look, saw(0))}, true},
		"a stale read":           {[]porcupine.Operation{operation(30, 40, look, saw(0))}, false},
		"a read from the future": {[]porcupine.Operation{operation(0, 5, look, saw(1, 1))}, false},
		"a read that goes back": {[]porcupine.Operation{
			operation(11, 12, look, saw(1, 1)), operation(13, 14, look, saw(0)),
		}, false},
		"a lost update": {
			[]porcupine.Operation{operation(10, 20, call{ID: 2, Verb: put, Register: 1}, saw(0))}, false,
		},
		"a change made twice": {[]porcupine.Operation{operation(30, 40, look, saw(2, 1))}, false},
		"half a swap": {[]porcupine.Operation{
			operation(30, 60, call{ID: 2, Verb: swap}, saw(1, 1)), operation(40, 50, look, saw(2, 1, 1)),
		}, false},
		"a refused change that was kept": {[]porcupine.Operation{
			operation(30, 40, call{ID: 2, Verb: create}, answer{Seen: saw(1, 1).Seen, Refused: true}),
			operation(50, 60, look, saw(1, 2)),
		}, false},
		"a stale look at another partition": {[]porcupine.Operation{
			operation(30, 40, call{ID: 2, Verb: fetch, Partition: 1}, saw(0)),
		}, false},
	} {
		if got := porcupine.CheckOperations(model, append(test.rest, write)); got != test.want {
			t.Errorf("%s: linearizable is %v", name, got)
		}
	}
}
