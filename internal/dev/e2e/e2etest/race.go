//go:build race

package e2etest

// raceEnabled makes tests that run under the race detector build plenumd with it too.
const raceEnabled = true
