package uniter

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/internal/base/files"
	"github.com/plenum-agents/plenum/internal/charm"
	"github.com/plenum-agents/plenum/internal/charm/pydeps"
	"github.com/plenum-agents/plenum/internal/host/process"
	"github.com/plenum-agents/plenum/workers/internal/outage"
	"github.com/plenum-agents/plenum/workers/uniter/internal/plan"
)

const (
	archiveFile  = "charm.download"
	unpackedFile = "unpacked.json"
)

// unpacked records that a charm has been completely unpacked. Its files were not synced to disk, so the record is valid
// only until the machine reboots.
type unpacked struct {
	URL  string `json:"url"`
	Boot string `json:"boot"`
}

func (u *uniter) findCharm(ctx context.Context) error {
	mark, _, err := files.ReadScratch[unpacked](u.path(unpackedFile), engine.Logger(ctx))
	if _, statErr := os.Stat(u.runner.CharmDir); err == nil && statErr == nil && mark.Boot == process.Boot() {
		u.unpacked = mark.URL
	}
	return err
}

// deploy downloads and unpacks the remote charm. A failed download is an error of the worker. A problem with the charm
// itself puts the unit in error, so that the operator sees it.
func (u *uniter) deploy(ctx context.Context, op plan.Op, remote api.Unit) error {
	message := "preparing charm " + remote.Charm.URL
	defer engine.Note(ctx, message)()
	if err := u.API.SetAgentStatus(ctx, api.Status{Code: api.StatusExecuting, Message: message}); err != nil {
		return err
	}
	u.executing = true
	defer os.Remove(u.path(archiveFile))
	if err := u.download(ctx, remote.Charm.SHA256); err != nil {
		return fmt.Errorf("cannot download the charm %s: %w", remote.Charm.URL, err)
	}

	// Installing the charm's dependencies may run apt, which must not be killed because the controller has gone.
	unpacking, cancel := outage.Context(ctx, outage.Grace{})
	err := u.unpack(unpacking, remote)
	cancel()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		u.logger.Errorf("cannot prepare the charm %s: %v", remote.Charm.URL, err)
		return u.commit(ctx, u.failureCommit(op, u.state, remote, api.Status{
			Message: "cannot prepare the charm " + remote.Charm.URL,
			Data:    map[string]string{"stderr": lastLines([]byte(err.Error()))},
		}))
	}
	c := u.newCommit(op, u.state.AfterDeploy(remote))
	c.Charm = remote.Charm.URL
	return u.commit(ctx, c)
}

func (u *uniter) download(ctx context.Context, sum string) error {
	content, err := u.API.OpenBlob(ctx, sum)
	if err != nil {
		return err
	}
	defer content.Close()
	file, err := os.OpenFile(u.path(archiveFile), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()

	hash := sha256.New()
	if _, err := io.Copy(io.MultiWriter(file, hash), content); err != nil {
		return err
	}
	if got := hex.EncodeToString(hash.Sum(nil)); got != sum {
		return fmt.Errorf("the controller's copy is %w: its SHA-256 is %s, and should be %s",
			files.ErrDamaged, got, sum)
	}
	return file.Close()
}

func (u *uniter) unpack(ctx context.Context, remote api.Unit) error {
	u.unpacked = ""
	if err := files.Remove(u.path(unpackedFile)); err != nil {
		return err
	}
	if err := charm.Deploy(u.path(archiveFile), u.runner.CharmDir, remote.Charm.Revision); err != nil {
		return err
	}
	deps := pydeps.Config{
		CharmDir: u.runner.CharmDir, CacheDir: u.CacheDir, Env: proxyEnv(remote.Model.Proxy), Logf: u.logger.Infof,
		MayUseApt: u.MayUseApt,
	}
	if err := pydeps.Install(ctx, deps); err != nil {
		return err
	}
	mark := unpacked{URL: remote.Charm.URL, Boot: process.Boot()}
	if err := files.WriteScratch(u.path(unpackedFile), mark); err != nil {
		return err
	}
	u.unpacked = remote.Charm.URL
	return nil
}

// proxyEnv returns the proxy variables for pip. If the model has no proxy, the agent's own settings apply.
func proxyEnv(proxy api.Proxy) []string {
	if proxy.HTTP == "" && proxy.HTTPS == "" {
		return nil
	}
	return []string{"http_proxy=" + proxy.HTTP, "https_proxy=" + proxy.HTTPS, "no_proxy=" + proxy.NoProxy}
}
