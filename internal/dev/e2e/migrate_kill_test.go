package e2e_test

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/internal/dev/e2e/e2etest"
	"github.com/plenum-agents/plenum/internal/dev/seed"
)

var migrationKills = flag.Int("migration-kills", 4, "how many cases of the migration's kill matrix to run; 0 is all")

type party string

const (
	theSource  party = "source"
	theTarget  party = "target"
	theMachine party = "agent"
)

// killCase holds one party at a point of the wrench, and kills one there.
type killCase struct {
	holder party
	point  string
	victim party
}

func killMatrix() (cases []killCase) {
	for _, steps := range []struct {
		holder party
		names  string
	}{
		{theSource, "QUIESCE IMPORT VALIDATION SUCCESS LOGTRANSFER REAP ABORT"},
		{theTarget, "begin import activate log discard"},
		{theMachine, "report-QUIESCE report-VALIDATION config"},
	} {
		for step := range strings.FieldsSeq(steps.names) {
			for _, victim := range []party{theSource, theTarget, theMachine} {
				cases = append(cases, killCase{steps.holder, "before-" + step, victim},
					killCase{steps.holder, "after-" + step, victim})
			}
		}
	}
	return cases
}

// TestMigrationSurvivesKills moves one model to and fro, so each case is also the retry of the last.
func TestMigrationSurvivesKills(t *testing.T) {
	t.Parallel()
	cases := killMatrix()
	seed.Rand(t).Shuffle(len(cases), func(i, j int) { cases[i], cases[j] = cases[j], cases[i] })
	if *migrationKills > 0 {
		cases = cases[:min(len(cases), *migrationKills)]
	}
	s := newShop(t)
	for i, c := range cases {
		// No case kills this agent, so it would take so many moves for a crash loop, and back off for minutes.
		if i%20 == 19 {
			s.KillIn(s.machines[1])
			s.wantWhole()
		}
		t.Logf("killing the %s while the %s is %s", c.victim, c.holder, c.point)
		s.survive(c)
	}
}

func (s *shop) survive(c killCase) {
	dirs := map[party]string{theSource: s.dir(s.at), theTarget: s.dir(s.other), theMachine: s.machines[0]}
	mustAbort := strings.HasSuffix(c.point, "ABORT") || strings.HasSuffix(c.point, "discard")
	if mustAbort {
		defer e2etest.Wrench(s.t, s.machines[1], "migration-validate", "fail").Remove()
	}
	held := e2etest.Wrench(s.t, dirs[c.holder], "migration-"+c.point, "hold")
	result := s.start()
	held.AwaitReached()
	s.KillIn(dirs[c.victim])
	held.Remove()

	// Only the loss of the target is a reason to give up.
	switch err := result(); {
	case err == nil && !mustAbort:
		s.moved()
	case mustAbort, c.victim == theTarget:
		wantFailure(s.t, err, "aborted in ")
		s.wantNameFree()
	default:
		s.t.Fatal(err)
	}
	for _, controller := range []string{s.at, s.other} {
		e2etest.Eventually(s.t, func() error {
			_, err := s.Try("models", "-c", controller)
			return err
		})
	}
	s.wantWhole()
}

// wantNameFree checks that an aborted migration leaves the target clean.
func (s *shop) wantNameFree() {
	s.t.Helper()
	e2etest.Eventually(s.t, func() error {
		if _, err := s.Try("add-model", "-c", s.other, "--no-switch", "shop"); err != nil {
			return fmt.Errorf("the target is not clean: %w", err)
		}
		return nil
	})
	s.Run("destroy-model", s.other+":shop", "--no-prompt")
}
