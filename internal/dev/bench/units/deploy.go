package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/plenum-agents/plenum/internal/dev/bench/rig"
)

// deploy is the timing of one `plenum deploy` and the `plenum wait` after it.
type deploy struct {
	total, inHooks time.Duration
	hooks          int
}

func (d deploy) ratio() float64 { return float64(d.total) / float64(d.inHooks) }

// medianDeploy times n deploys, and returns the one with the median ratio.
func medianDeploy(ctx context.Context, r rig.Rig, n int) (_ deploy, err error) {
	deploys := make([]deploy, n)
	for i := range deploys {
		if deploys[i], err = timeDeploy(ctx, r, fmt.Sprint("timed", i)); err != nil {
			return deploy{}, err
		}
	}
	slices.SortFunc(deploys, func(a, b deploy) int { return cmp.Compare(a.ratio(), b.ratio()) })
	return deploys[n/2], nil
}

func timeDeploy(ctx context.Context, r rig.Rig, name string) (d deploy, err error) {
	if err := os.Remove(r.Path("hooks")); err != nil {
		return d, err
	}
	// As after an edit, the controller has not seen this charm.
	if err := os.WriteFile(r.Path("charm/version"), []byte(name), 0o600); err != nil {
		return d, err
	}
	began := time.Now()
	if err := r.Do(ctx, "deploy", r.Path("charm"), name, "--to", "0"); err != nil {
		return d, err
	}
	d.total = time.Since(began)

	times, err := os.ReadFile(r.Path("hooks"))
	if err != nil {
		return d, err
	}
	for text := range strings.FieldsSeq(string(times)) {
		took, err := time.ParseDuration(text)
		if err != nil {
			return d, err
		}
		d.inHooks += took
		d.hooks++
	}
	return d, nil
}
