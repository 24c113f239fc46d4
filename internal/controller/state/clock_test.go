package state

import "time"

// MoveClock makes the rest of a change see another time.
func (t *Txn) MoveClock(by time.Duration) { t.now = t.now.Add(by) }
